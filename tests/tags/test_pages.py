from tests.tags.corpus import as_conll, conll_tags


def test_spans_are_edited_by_mouse_and_by_keys_and_exported(corpus, folder, host, tabs):
    tab, wanted = tabs(host(folder)), [list(own) for own in corpus.given]
    row = int(tab.shown) - 1
    assert tab.locator("[data-word]").all_inner_texts() == corpus.words[row]
    tab.press("ArrowLeft")

    tab.click("#to-fix")
    row = int(tab.press("ArrowRight")) - 1
    wanted[row] = corpus.true[row]

    row, last = int(tab.shown) - 1, len(corpus.words[int(tab.shown) - 1]) - 1
    tab.click("#hints button:has-text('PER')")
    assert "Select the words first" in tab.inner_text("#fault")
    tab.drag_and_drop("[data-word='0']", f"[data-word='{last}']")
    tab.click("#hints button:has-text('No entity')")
    tab.click("[data-word='1']")
    tab.click("[data-word='2']", modifiers=["Shift"])
    tab.click("#hints button:has-text('PER')")
    assert tab.inner_text("#content mark").split() == [*corpus.words[row][1:3], "PER"]
    tab.click("#keep")
    wanted[row] = ["O", "B-PER", "I-PER", *["O"] * (last - 2)]

    row, last = int(tab.shown) - 1, len(corpus.words[int(tab.shown) - 1]) - 1
    tab.press("Control+ArrowRight", *["Shift+ArrowRight"] * last, "Delete", "Delete")
    assert (int(tab.shown) - 1, tab.locator("#content mark").count()) == (row, 0)
    tab.press("Control+ArrowRight", "Shift+ArrowLeft")
    tab.press("Enter", typed="lo")
    tab.press("Control+ArrowLeft")
    tab.press("ArrowUp", "Enter", typed="New type")
    tab.press("Enter")
    wanted[row] = [*["O"] * (last - 2), "B-New_type", "B-LOC", "I-LOC"]

    shown = tab.shown
    tab.press("Control+ArrowRight", "Shift+ArrowRight")
    tab.press("Enter", "Escape", typed="PER")
    assert (tab.shown, tab.locator(".selected").count()) == (shown, 0)
    assert "Keep the given tags" in tab.inner_text("#keep")

    tab.click("#refit")
    tab.wait_for_selector("#refit-status:text('up to date')")
    assert tab.download().read_text() == as_conll(corpus.words, wanted)


def test_the_list_accepts_many_suggestions_and_undoes_them(corpus, folder, host, tabs):
    tab = tabs(host(folder))
    tab.click("#to-list")
    tab.choose("show", value="flagged")
    assert not tab.is_visible("#bulk-label")
    rows = [int(one) - 1 for one in tab.listed]
    tab.check("#select-page")
    tab.click("#bulk-accept")
    assert conll_tags(tab.download()) == [
        (corpus.true if r in rows else corpus.given)[r] for r in range(300)
    ]
    tab.click("#undo")
    assert conll_tags(tab.download()) == corpus.given


def test_the_report_marks_each_kind_of_error_in_its_sentence(corpus, browser):
    page = browser.new_page()
    page.goto((corpus.run.folder / "report.html").as_uri())
    assert page.locator("#errors b:text-is('Rome'), #strings b").count() == 0
    assert "<b>Rome</b>" in page.inner_text("#strings")
    for kind in ("missed", "wrong type"):
        page.click(f"#kinds a:has-text('{kind}')")
        rows = page.locator(".error:visible")
        assert rows.count() == rows.filter(has=page.locator(f"mark[title='{kind}']")).count() > 9
    page.close()

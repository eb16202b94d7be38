import numpy as np
import pytest

from redistill.inputs.pretrained import Pretrained
from redistill.inputs.word_networks import LAYOUT, WordNetwork
from tests.tags.corpus import PIECES, save_encoder, sentences

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("family", ["Bert", "Roberta"])
def test_a_word_has_the_sum_of_three_layers_at_its_first_piece(tmp_path, family):
    theirs, words = save_encoder(tmp_path, family), ["Lis", "left", "Oslo", "unheard"]
    pieces = ["<s>", "Li", "##s", "left", "Oslo", "<unk>", "</s>"]
    ids = torch.tensor([[*map(PIECES.index, pieces)]])
    layers = theirs(ids, output_hidden_states=True).hidden_states
    ours, empty = WordNetwork(Pretrained(LAYOUT, str(tmp_path))).vectors([words, []])
    assert ours == pytest.approx(sum(layers[at] for at in (2, 4, 5))[0, [1, 3, 4, 5]], abs=0.1)
    assert not len(empty)


@pytest.mark.parametrize("count", [1, 4, 30])
def test_each_word_of_a_long_text_is_read_once_with_words_around_it(encoder, count):
    words = np.concatenate(sentences(count, 0)[0]).tolist()
    pieces = WordNetwork(Pretrained(LAYOUT, str(encoder))).pieces
    windows = [*pieces.windows(words)]
    assert [PIECES[ids[at]] for ids, places in windows for at in places] == words
    assert max(len(ids) for ids, _ in windows) <= 38
    assert all(places[0] > 4 and places[-1] < len(ids) - 4 for ids, places in windows[1:-2])

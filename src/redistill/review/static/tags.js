// A tagged sentence is its words, each followed by its tag unless that is O: "Li/B-PER left".

const TAGGED = /^(.+?)\/(O|[BI]-[^/]+)$/u;

export function parse(label) {
  const [words, entities] = [[], []];
  for (const part of label.split(" ").filter(Boolean)) {
    const [, word, tag] = TAGGED.exec(part) ?? [null, part, "O"];
    if (tag[0] === "I") entities.at(-1).stop += 1;
    if (tag[0] === "B") entities.push({ start: words.length, stop: words.length + 1, type: tag.slice(2) });
    words.push(word);
  }
  return { words, entities };
}

export function write(words, entities) {
  const tags = words.map(() => "O");
  for (const { start, stop, type } of entities) tags.fill(`I-${type}`, start, stop)[start] = `B-${type}`;
  return words.map((word, at) => (tags[at] === "O" && !TAGGED.test(word) ? word : `${word}/${tags[at]}`)).join(" ");
}

// Each entity in words, by a key that tells two places of one string apart.
export function entitiesIn(label) {
  const { words, entities } = parse(label);
  return new Map(entities.map(({ start, stop, type }) => [`${start} ${stop} ${type}`, `${words.slice(start, stop).join(" ")} (${type})`]));
}

// Type-ahead over class names.

const wordsOf = (text) =>
  text.normalize("NFKD").toLowerCase().replace(/\p{M}/gu, "").split(/[\s_/-]+/).filter(Boolean);
const classWords = new Map(task.classes.map((name) => [name, wordsOf(name)]));

// The names that fit what was typed, best first. Equally good ones keep their order.
function matching(names, typed) {
  const asked = wordsOf(typed);
  const rank = (name) => {
    const words = classWords.get(name);
    const [whole, sought] = [words.join(""), asked.join("")];
    return [
      name === typed.trim().replace(/^\//, ""),
      whole === sought,
      whole.startsWith(sought),
      asked.every((part) => words.some((word) => word.startsWith(part))),
      asked.every((part) => whole.includes(part)),
    ].indexOf(true);
  };
  return names
    .map((name) => ({ name, rank: rank(name) }))
    .filter(({ rank }) => rank >= 0)
    .sort((first, second) => first.rank - second.rank)
    .map(({ name }) => name);
}

// After a slip: the few names that have most of the typed pairs of letters.
function resembling(typed) {
  const sought = wordsOf(typed).join("");
  const pairs = [...sought.slice(1)].map((_, at) => sought.slice(at, at + 2));
  const shared = (name) =>
    pairs.filter((pair) => classWords.get(name).join("").includes(pair)).length;
  const near = task.classes.filter((name) => shared(name) > 0.4 * pairs.length);
  return near.sort((first, second) => shared(second) - shared(first)).slice(0, 3);
}

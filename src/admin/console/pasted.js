// Reads a list of values as people paste it: from a spreadsheet, a chat, SQL or JSON.

const INVISIBLE = /[\u200b\u200e\u200f\u2060\ufeff]/g;
const IN_BRACKETS = /^(?:\[(.*)\]|\((.*)\)|\{(.*)\})[;,]?$/s;
const SEPARATORS = ",;，；、\\t\\r\\n";
const QUOTES = ['""', "''", "``", "“”", "„“", "‘’", "«»"];

/**
 * A quote counts only around a whole value, so that O'Brien stays as it is.
 * @param {string} ends The characters that end a value without quotes.
 */
function patternFor(ends) {
  const quoted = QUOTES.map(([open, close]) => `${open}([^${close}\\n]*)${close}(?=[\\s${SEPARATORS}]|$)`);
  return new RegExp([...quoted, `([^\\s${SEPARATORS}][^${ends}]*)`].join("|"), "g");
}

/**
 * @param {string} text
 * @param {boolean} spacesSeparate If not, a space is part of a value.
 */
export function valuesIn(text, spacesSeparate) {
  const plain = text.replace(INVISIBLE, "").trim();
  const list = IN_BRACKETS.exec(plain)?.slice(1).join("") ?? plain;
  const found = [...list.matchAll(patternFor(spacesSeparate ? `\\s${SEPARATORS}` : SEPARATORS))];
  const values = found.map((match) => match.slice(1, -1).join("") || (match.at(-1) ?? "").trim());
  return [...new Set(values.filter(Boolean))];
}

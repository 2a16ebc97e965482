import { resolve } from './paths.js';
import { type Change, isKnown, type Word } from './script.js';

/** This is what a script has put in files, since it may go on to run them. */
export class WrittenFiles {
  readonly #contents = new Map<string, Word>();
  /** A redirect of a group empties its file once, and then each command in the group adds to it. */
  readonly #opened = new Set<Change>();

  get(path: string): Word | undefined {
    return this.#contents.get(path);
  }

  /** Applies a change, and returns what the file then holds. */
  change(change: Change, content: Word): Word {
    const before = change.how === 'edit' || this.#opened.has(change) ? this.get(change.path) : undefined;
    this.#opened.add(change);
    const from = [...(before?.from ?? []), ...(content.from ?? [])];
    const after = { value: before ? `${before.value}\n${content.value}` : content.value, from };
    if (change.how === 'remove') this.#contents.delete(change.path);
    else this.#contents.set(change.path, after);
    return after;
  }

  /** Makes the file that `<(…)` stands for, and returns its name. */
  addPipe(content: Word): Word {
    const path = `/dev/fd/${this.#opened.size + 10}`;
    this.change({ path, how: 'replace' }, content);
    return { value: path, from: content.from };
  }

  /** Marks a word that names one of the files. */
  withOrigin(word: Word, folder: string): Word {
    const content = this.#contents.size > 0 && isKnown(word.value) ? this.get(resolve(folder, word.value)) : undefined;
    return content ? { ...word, from: content.from, isFile: true } : word;
  }
}

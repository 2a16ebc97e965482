import { append, findLastIndexSorted } from '../util/lists.js';
import { HOME, type Host, UNKNOWN, type Word } from './script.js';

/** A variable holds one word, or several if it is an array. */
type Value = readonly Word[];

const ENVIRONMENT: ReadonlyMap<string, string> = new Map([
  ['HOME', HOME],
  ['TMPDIR', '/tmp'],
]);

/** A scope is the state of one shell: its variables and its folder. A subshell's changes stay in its own scope. */
export class Scope {
  /** Each variable has all the values that it was given, so that `snapshot` need not copy anything. */
  readonly #variables = new Map<string, { readonly value: Value; readonly time: number }[]>();
  /** The scopes of one script share this count of assignments. */
  readonly #clock: { time: number };
  /** `cd -` returns here. */
  previousFolder = UNKNOWN;
  /** `popd` returns to the last of these. */
  readonly pushedFolders: string[] = [];

  constructor(
    public folder: string,
    readonly host: Host = 'local',
    private readonly parent?: Scope,
  ) {
    this.#clock = parent ? parent.#clock : { time: 0 };
  }

  child(): Scope {
    const child = new Scope(this.folder, this.host, this);
    child.previousFolder = this.previousFolder;
    return child;
  }

  get(name: string, time = this.#clock.time): Value | undefined {
    if (name === 'PWD') return [{ value: this.folder }];
    const history = this.#variables.get(name) ?? [];
    const value =
      history[findLastIndexSorted(history, (each) => each.time <= time)]?.value ?? this.parent?.get(name, time);
    const inherited = ENVIRONMENT.get(name);
    return value ?? (inherited === undefined ? undefined : [{ value: inherited }]);
  }

  set(name: string, value: Value): void {
    append(this.#variables, name, { value, time: ++this.#clock.time });
  }

  /** Returns a function that looks variables up as they are now. */
  snapshot(): (name: string) => string | undefined {
    const { time } = this.#clock;
    return (name) => this.get(name, time)?.[0]?.value;
  }

  /** Sets `$@`, and `$1` to `$9`. */
  setParameters(words: Value): void {
    this.set('@', words);
    this.set('*', words);
    for (let at = 0; at < 9; at++) this.set(String(at + 1), words.slice(at, at + 1));
  }

  moveTo(folder: string): void {
    this.previousFolder = this.folder;
    this.folder = folder;
  }

  /** Takes over what a child did. If the child may not have run, whatever it changed is no longer known. */
  adopt(child: Scope, didRun: boolean): void {
    for (const name of child.#variables.keys()) {
      if (/^[a-z_]/i.test(name)) this.set(name, (didRun && child.get(name)) || [{ value: UNKNOWN }]);
    }
    if (child.folder !== this.folder) this.moveTo(didRun ? child.folder : UNKNOWN);
  }
}

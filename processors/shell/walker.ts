/**
 * Walks a script's syntax tree in the order that a shell would run it, and lists the commands.
 *
 * - Every branch is followed, and every `cd` is taken to succeed.
 * - Whatever cannot be followed sets `unread`, so that a short list is never taken for a whole one.
 * - All work counts toward the limits in `limits.ts`.
 */

import { type Assignment, forEachChild, type ParsedScript, parse, type Redirection, type SyntaxNode } from 'unbash';
import { names } from './arguments.js';
import { assign, BUILTINS } from './builtins.js';
import { type Expander, expand, expandParts, expandWhole } from './expansion.js';
import {
  LimitReached,
  limit,
  MAX_ARGUMENTS,
  MAX_COMMANDS,
  MAX_DEPTH,
  MAX_LENGTH,
  MAX_WORK,
  parsingWeightOf,
  STEP_WORK,
} from './limits.js';
import { outputOf } from './outputs.js';
import { baseName, resolve } from './paths.js';
import { Scope } from './scope.js';
import {
  type Change,
  type Command,
  HOME,
  isKnown,
  type Operator,
  type Output,
  type Pipe,
  readable,
  type Script,
  UNKNOWN,
  type Unread,
  type Word,
} from './script.js';
import { canFollow, type Wrapped, wrappedBy } from './wrappers.js';
import { changesOf, isEditor } from './writes.js';
import { WrittenFiles } from './written-files.js';

const TOO_COMPLEX: Unread = { reason: 'too_complex', message: 'it is too long or too deeply nested to follow' };
const INVALID: Unread = { reason: 'unparsed', message: 'it is not valid Bash' };
const UNCLOSED: Unread = { reason: 'unparsed', message: 'a here-document is never closed' };
const NOT_BASH: Unread = { reason: 'unparsed', message: 'it runs PowerShell or cmd, and only Bash is read' };
const UNKNOWN_PROGRAM: Unread = { reason: 'unknown_value', message: 'part of what it runs is only known when it runs' };

/** These run code in the shell that calls them. */
const SAME_SHELL = names('eval source . command builtin');
const OTHER_SHELLS = /(?:^|\\)(?:(?:powershell|pwsh)(?:\.exe)?|cmd\.exe)$/i;
/** On Windows an agent's shell tool may itself be PowerShell or cmd, which shows only in the commands that it runs. */
const OTHER_SHELLS_COMMANDS = /^(?:[A-Z][a-z]+(?:[A-Z][a-z]+)?-[A-Z][A-Za-z]+|del|rd)$/;

type Node<Type extends SyntaxNode['type']> = Extract<SyntaxNode, { type: Type }>;

/** This is what a node inherits from the nodes around it. */
interface Context {
  readonly scope: Scope;
  /** The positions of nodes count in this text. */
  readonly text: string;
  readonly depth: number;
  readonly next: Operator;
  readonly branch?: symbol | undefined;
  readonly output: Output;
  readonly input?: Word | undefined;
  readonly inputFile?: string | undefined;
  /** The input comes from this pipe. */
  readonly pipe?: Pipe | undefined;
  /** Redirects change these files. */
  readonly redirected?: readonly Change[] | undefined;
  /** Standard output goes to this one of them. */
  readonly outputFile?: Change | undefined;
  readonly wrapper?: Command | undefined;
}

const NOTHING: Word = { value: '' };

const localPaths = (changes: readonly Change[]): string[] =>
  changes.flatMap(({ path }) => (path.startsWith('/dev/') ? [] : readable(path)));

/** Each method that follows a node returns what the node prints. */
class Walker {
  readonly commands: Command[] = [];
  unread: Unread | undefined;
  #work = 0;
  readonly #functions = new Map<string, { readonly body: SyntaxNode; readonly text: string }>();
  readonly #files = new WrittenFiles();

  constructor(private readonly workspace: string) {}

  giveUp(why: Unread): void {
    // A rule may allow an unknown program, so that reason must not hide another.
    if (this.unread === undefined || this.unread === UNKNOWN_PROGRAM) this.unread = why;
  }

  /** Follows shell code, or as much of its start as the limits allow. */
  code(whole: string, context: Context): Word {
    const weight = parsingWeightOf(whole);
    const length = Math.min(MAX_LENGTH, MAX_WORK / 2 / weight);
    if (whole.length > length) this.giveUp(TOO_COMPLEX);
    const text = whole.length > length ? whole.slice(0, length) + UNKNOWN : whole;
    this.#spend(text.length * weight);
    return this.#visit(parse(text), { ...context, text });
  }

  /** Follows one command, given as words, and whatever it starts. */
  run(all: readonly Word[], source: string, outer: Context, environment = outer.scope.child()): Word {
    const context = this.#deeper(outer);
    // `env` and `sudo` take variables in front of the command.
    const start = context.wrapper ? all.findIndex((word) => !assign(word, environment)) : 0;
    // A redirect with no command acts like the command `:`.
    const [name = context.redirected && { value: ':' }, ...given] = start < 0 ? [] : all.slice(start);
    if (!name) return NOTHING;
    limit(this.commands.length + 1, MAX_COMMANDS);
    limit(given.length, MAX_ARGUMENTS);

    const { scope, input, inputFile, output, next, wrapper, redirected = [] } = context;
    const { folder, host } = scope;
    const program = baseName(name.value);
    const words = given.map((word) => this.#files.withOrigin(word, folder));
    for (const { value, from } of input ? [...words, input] : words) {
      this.#spend(value.length + folder.length + (from?.length ?? 0));
    }
    // A script file is followed only if this same script wrote it.
    const started = wrappedBy(name, words, input).map((each) =>
      each.file ? { ...each, code: this.#files.get(resolve(folder, each.file.value)) } : each,
    );
    const followed = started.filter(canFollow);
    const call = { program, words, folder, input };
    const changes = changesOf(call).concat(redirected);
    for (const { path } of changes) this.#spend(STEP_WORK + path.length);
    const command: Command = {
      program: readable(program),
      args: words.map(({ value }) => readable(value)),
      name,
      words,
      source,
      folder,
      host,
      variable: environment.snapshot(),
      input,
      inputFile,
      code: isKnown(program) ? started[0]?.code : name,
      wrapper,
      isWrapper: followed.length > 0,
      changes,
      writes: host === 'local' ? localPaths(isEditor(call) ? changes : redirected) : [],
      next,
      branch: context.branch,
      output,
    };
    this.commands.push(command);
    context.pipe?.readers.push(command);

    if (!isKnown(program)) this.giveUp(UNKNOWN_PROGRAM);
    if (OTHER_SHELLS.test(program) || OTHER_SHELLS_COMMANDS.test(program)) this.giveUp(NOT_BASH);
    BUILTINS.get(program)?.(command, scope);
    const inner = { ...context, wrapper: command, redirected: undefined };
    let printed = this.#callFunction(name.value, words, inner);
    for (const each of followed) {
      printed = this.#runWrapped(each, { ...inner, scope: SAME_SHELL.has(program) ? scope : environment });
    }
    return printed ?? this.#print(command, context);
  }

  #spend(work: number): void {
    this.#work += work;
    limit(this.#work, MAX_WORK);
  }

  #deeper(context: Context): Context {
    this.#spend(STEP_WORK);
    limit(context.depth, MAX_DEPTH);
    return { ...context, depth: context.depth + 1 };
  }

  #visit(node: SyntaxNode, outer: Context): Word {
    const context = this.#deeper(outer);
    const { scope } = context;
    switch (node.type) {
      case 'Script':
        return this.#script(node, context);
      case 'CompoundList':
        return this.#list(node.commands, [], context);
      case 'AndOr':
        return this.#list(node.commands, node.operators, context);
      case 'Statement':
        return this.#visit(node.command, node.background ? { ...context, scope: scope.child(), next: '&' } : context);
      case 'Pipeline': {
        const isNegated = node.prefixes.some(({ type }) => type === 'Negation');
        return this.#pipeline(node.commands, isNegated ? { ...context, next: ';', branch: Symbol() } : context);
      }
      case 'Subshell':
        return this.#visit(node.body, { ...context, scope: scope.child() });
      case 'BraceGroup':
        return this.#visit(node.body, context);
      case 'Redirected':
        return this.#visit(node.command, this.#redirect(node.redirects, context));
      case 'Command':
        return this.#simpleCommand(node, context);
      case 'Function':
        this.#functions.set(node.name.value, { body: node.body, text: context.text });
        return NOTHING;
      case 'For':
        return this.#loop(node, context);
      case 'If':
      case 'Case':
      case 'While':
        return this.#branches(node, context);
      case 'CommandExpansion':
      case 'ProcessSubstitution':
      case 'ArithmeticCommandExpansion': {
        // The parser leaves a script out when it is nested too deeply.
        if (!node.script) throw new LimitReached();
        const { text, depth, wrapper, branch } = context;
        const inherited = { text, depth, wrapper, branch };
        return this.#visit(node.script, { ...inherited, scope: scope.child(), next: ';', output: 'kept' });
      }
      default: {
        // Tests, arithmetic and the like run nothing themselves, but may hold a substitution.
        const first = this.commands.length;
        forEachChild(node, (child) => void this.#visit(child, context));
        return { value: UNKNOWN, from: this.commands.slice(first) };
      }
    }
  }

  #script(node: ParsedScript, context: Context): Word {
    const printed = this.#list(node.commands, [], { ...context, text: node.source ?? context.text });
    if (node.errors?.length) this.giveUp(INVALID);
    return printed;
  }

  #list(nodes: readonly SyntaxNode[], operators: readonly Operator[], context: Context): Word {
    const outputs = nodes.map((node, at) => {
      const next = at === nodes.length - 1 ? context.next : (operators[at] ?? ';');
      if (operators[at - 1] !== '||') return this.#visit(node, { ...context, next });
      const scope = context.scope.child();
      const printed = this.#visit(node, { ...context, scope, next, branch: Symbol() });
      context.scope.adopt(scope, false);
      return printed;
    });
    return this.#concatenate(outputs);
  }

  #concatenate(outputs: readonly Word[]): Word {
    const printed = outputs.filter((each) => each !== NOTHING);
    if (printed.length <= 1) return printed[0] ?? NOTHING;
    const from = printed.flatMap((each) => each.from ?? []);
    this.#spend(from.length);
    return { value: printed.map(({ value }) => value).join('\n'), from };
  }

  #pipeline(nodes: readonly SyntaxNode[], context: Context): Word {
    if (nodes.length === 1) return this.#visit(nodes[0] as SyntaxNode, context);
    let stage = context;
    let printed = NOTHING;
    for (const [at, node] of nodes.entries()) {
      const pipe: Pipe = { readers: [] };
      const piped = at === nodes.length - 1 ? {} : ({ next: '|', output: pipe, outputFile: undefined } as const);
      printed = this.#visit(node, { ...stage, ...piped, scope: context.scope.child() });
      stage = { ...context, input: printed, inputFile: undefined, pipe };
    }
    return printed;
  }

  #loop(node: Node<'For'>, context: Context): Word {
    const expander = this.#expander(context);
    const items = node.wordlist?.flatMap((word) => expand(word, expander)) ?? context.scope.get('@');
    const outputs = (items ?? [{ value: UNKNOWN }]).map((item) => {
      context.scope.set(node.name.value, [item]);
      return this.#visit(node.body, { ...context, next: ';' });
    });
    return this.#concatenate(outputs);
  }

  /** Follows each body in a scope of its own, since it may not run. */
  #branches(node: Node<'If' | 'Case' | 'While'>, context: Context): Word {
    const first = this.commands.length;
    const scopes: Scope[] = [];
    const guarded = Symbol();
    forEachChild(node, (child) => {
      const isCondition = node.type !== 'Case' && child === node.clause;
      const scope = isCondition ? context.scope : context.scope.child();
      if (!isCondition) scopes.push(scope);
      // `if a; then b; fi` runs what `a && b` does.
      const isGuarded = node.type === 'If' && (isCondition || child === node.then);
      const next = isGuarded && isCondition ? '&&' : ';';
      this.#visit(child, { ...context, scope, next, branch: isGuarded ? guarded : Symbol() });
    });
    for (const scope of scopes) context.scope.adopt(scope, false);
    return { value: UNKNOWN, from: this.commands.slice(first) };
  }

  #simpleCommand(node: Node<'Command'>, context: Context): Word {
    const expander = this.#expander(context);
    const words = (node.name ? [node.name, ...node.args] : []).flatMap((arg) => {
      if (arg.type === 'Word') return expand(arg, expander);
      const value = this.#assign(arg, context.scope, expander);
      return { value: `${arg.name}=${value[0]?.value ?? ''}`, from: value[0]?.from };
    });
    const environment = context.scope.child();
    for (const item of node.prefix) {
      if (item.type === 'Assignment') this.#assign(item, node.name ? environment : context.scope, expander);
    }
    const source = context.text.slice(node.pos, node.end);
    return this.run(words, source, this.#redirect(node.redirects, context), environment);
  }

  #assign({ name, value, append, index }: Assignment, scope: Scope, expander: Expander): readonly Word[] {
    const words =
      value.type === 'Word' ? [expandWhole(value, expander)] : value.elements.flatMap((each) => expand(each, expander));
    scope.set(name, append || index ? [{ value: UNKNOWN }] : words);
    return words;
  }

  #redirect(redirects: readonly Redirection[], outer: Context): Context {
    const expander = this.#expander(outer);
    let context = outer;
    for (const redirect of redirects) {
      if (redirect.type === 'HereDoc') {
        if (!redirect.closing) this.giveUp(UNCLOSED);
        const { parts, text } = redirect.body;
        context = { ...context, input: parts ? expandParts(parts, expander) : { value: text }, pipe: undefined };
        continue;
      }
      if (!redirect.target) continue;
      const target = expandWhole(redirect.target, expander);
      const path = resolve(context.scope.folder, target.value);
      if (redirect.type === 'HereString') context = { ...context, input: target, pipe: undefined };
      else if (redirect.operator === '<') {
        context = { ...context, input: this.#files.get(path) ?? { value: UNKNOWN }, inputFile: path, pipe: undefined };
      } else if (redirect.operator !== '<&' && !(redirect.operator === '>&' && /^(\d+|-)$/.test(target.value))) {
        const change: Change = { path, how: />>|<>/.test(redirect.operator) ? 'edit' : 'replace' };
        this.#spend(context.redirected?.length ?? 0);
        context = { ...context, redirected: [...(context.redirected ?? []), change] };
        const { descriptor } = redirect;
        const isOutput = descriptor === undefined || (descriptor.type === 'FileDescriptor' && descriptor.value === 1);
        if (isOutput && !/^\/dev\/(std|tty)/.test(path)) context = { ...context, output: 'kept', outputFile: change };
      }
    }
    return context;
  }

  #expander(context: Context): Expander {
    const capture = (node: SyntaxNode): Word => {
      const printed = this.#visit(node, context);
      return { value: printed.value.trimEnd(), from: printed.from };
    };
    return {
      scope: context.scope,
      spend: (characters) => this.#spend(characters),
      capture,
      captureAsFile: (node) => this.#files.addPipe(capture(node)),
    };
  }

  #callFunction(name: string, parameters: readonly Word[], context: Context): Word | undefined {
    const found = this.#functions.get(name);
    // `command git` within a function named `git` means the program.
    if (!found || context.wrapper?.wrapper?.program === 'command') return undefined;
    const scope = context.scope.child();
    scope.setParameters(parameters);
    const printed = this.#visit(found.body, { ...context, scope, text: found.text });
    context.scope.adopt(scope, true);
    return printed;
  }

  #runWrapped({ words, code = NOTHING, host, folder, parameters, takesInput }: Wrapped, outer: Context): Word {
    const scope = host ? new Scope(host === 'remote' ? HOME : UNKNOWN, host) : outer.scope;
    if (folder !== undefined) scope.moveTo(resolve(scope.folder, folder));
    if (parameters) scope.setParameters(parameters);
    const context = takesInput ? { ...outer, scope, input: undefined, pipe: undefined } : { ...outer, scope };
    return words ? this.run(words, outer.wrapper?.source ?? '', context) : this.code(code.value, context);
  }

  /** Works out what a command prints, and puts it in the files that the command writes it to. */
  #print(command: Command, { output, outputFile }: Context): Word {
    const { input, words, changes, program } = command;
    if (BUILTINS.has(program) || (output === 'shown' && changes.length === 0)) return NOTHING;
    const value = outputOf(command, { workspace: this.workspace, files: this.#files });
    const read = program === 'cat' ? words : [];
    const from = [input, ...read].flatMap((each) => each?.from ?? []).concat(command);
    this.#spend(value.length + from.length);
    for (const change of new Set(outputFile ? [...changes, outputFile] : changes)) {
      const content = change === outputFile || program === 'tee' ? value : UNKNOWN;
      this.#spend(this.#files.change(change, { value: content, from }).from?.length ?? 0);
    }
    return outputFile ? NOTHING : { value, from };
  }
}

/** Follows a command, given as text or as a list of words, that starts in `folder`. */
export function walk(command: string | readonly string[], folder: string, workspace: string): Script {
  const walker = new Walker(workspace);
  const text = typeof command === 'string' ? command : command.join(' ');
  const context: Context = { scope: new Scope(folder), text, depth: 0, next: ';', output: 'shown' };
  try {
    if (typeof command === 'string') walker.code(text, context);
    else {
      const words = command.map((value) => ({ value }));
      walker.run(words, text, context);
    }
  } catch (error) {
    // The parser does not limit every kind of nesting, and some overflow its stack.
    if (!(error instanceof LimitReached || error instanceof RangeError)) throw error;
    walker.giveUp(TOO_COMPLEX);
  }
  const { commands, unread } = walker;
  return {
    commands,
    writes: [...new Set(commands.flatMap(({ writes }) => writes))],
    folder: context.scope.folder,
    unread,
  };
}

import type { ASTNode } from '@marcbachmann/cel-js';
import { mapDefined } from '../../util/lists.js';

export const LIST_MACROS = ['all', 'exists', 'exists_one', 'map', 'filter'];
const BINDING_MACROS = [...LIST_MACROS, 'bind'];

const isNode = (value: unknown): value is ASTNode => typeof value === 'object' && value !== null && 'op' in value;

export const nodesOf = (node: ASTNode): ASTNode[] => [node, ...[node.args].flat(3).filter(isNode).flatMap(nodesOf)];

export const variablesOf = (node: ASTNode): Set<string> =>
  new Set(nodesOf(node).flatMap((each) => (each.op === 'id' ? [each.args] : [])));

/** An access reads one key of a holder. `key` is undefined when it is computed. */
interface Access {
  readonly holder: ASTNode;
  readonly key: string | undefined;
}

const literalOf = (key: string | ASTNode): string | undefined =>
  typeof key === 'string' ? key : key.op === 'value' ? String(key.args) : undefined;

const accessOf = (node: ASTNode): Access | undefined =>
  node.op === '.' || node.op === '.?' || node.op === '[]' || node.op === '[?]'
    ? { holder: node.args[0], key: literalOf(node.args[1]) }
    : undefined;

const inAccessOf = (node: ASTNode): Access | undefined =>
  node.op === 'in' ? { holder: node.args[1], key: literalOf(node.args[0]) } : undefined;

/** Turns `args.a["b"]` into `['args', 'a', 'b']`. */
function chainOf(node: ASTNode): string[] | undefined {
  if (node.op === 'id') return [node.args];
  const access = accessOf(node);
  if (access?.key === undefined) return undefined;
  const chain = chainOf(access.holder);
  return chain && [...chain, access.key];
}

/** Reads `has(args.a.b)` or `"b" in args.a` as the chain `['args', 'a']` and the key `b`. */
export function keyTestOf(node: ASTNode): { readonly chain: readonly string[]; readonly key: string } | undefined {
  const asked = node.op === 'call' && node.args[0] === 'has' ? node.args[1][0] : undefined;
  const access = asked ? accessOf(asked) : inAccessOf(node);
  const chain = access && chainOf(access.holder);
  return chain && access.key !== undefined ? { chain, key: access.key } : undefined;
}

/** Lists the names that macros bind, as `s` in `steps.all(s, …)`. Such a name hides a variable. */
const boundNamesOf = (root: ASTNode): Set<string> =>
  new Set(
    nodesOf(root).flatMap((node) => {
      const [first] = node.op === 'rcall' && BINDING_MACROS.includes(node.args[0]) ? node.args[2] : [];
      return first?.op === 'id' ? [first.args] : [];
    }),
  );

/** Returns a function that says which variable a node of `root` is: one by its name, or a field of one of `steps`. */
function variableFinder(root: ASTNode): (node: ASTNode) => string | undefined {
  const [hasSteps, bound] = [variablesOf(root).has('steps'), boundNamesOf(root)];
  return (node) => {
    if (node.op === 'id') return bound.has(node.args) ? undefined : node.args;
    const isInContent = chainOf(node)?.some((key) => key === 'args' || key === 'result' || key === 'state');
    return hasSteps && !isInContent ? accessOf(node)?.key : undefined;
  };
}

/** Lists the names of the variables that an expression reads, and of the fields that it may read of `steps`. */
export function stepFieldsOf(root: ASTNode): Set<string> {
  return new Set([...variablesOf(root), ...mapDefined(nodesOf(root), variableFinder(root))]);
}

export interface FieldRead {
  readonly variable: string;
  /** The key is undefined when it is computed. */
  readonly key: string | undefined;
  /** The variable is named by itself. A field of the same name could also be one of a map that the expression built. */
  readonly isCertain: boolean;
}

/** Finds each node under `root` that reads a key of one of `variables`, or asks for one with `in`. */
export function fieldReadsOf(root: ASTNode, variables: readonly string[]): Map<ASTNode, FieldRead> {
  const variableAt = variableFinder(root);
  const reads = new Map<ASTNode, FieldRead>();
  for (const node of nodesOf(root)) {
    const access = inAccessOf(node) ?? accessOf(node);
    const variable = access && variableAt(access.holder);
    if (variable === undefined || !variables.includes(variable)) continue;
    reads.set(node, { variable, key: access?.key, isCertain: access?.holder.op === 'id' });
  }
  return reads;
}

/** Lists the attributes that an expression names by a literal key. */
export const attributesOf = (root: ASTNode): string[] =>
  mapDefined([...fieldReadsOf(root, ['attributes']).values()], ({ key }) => key);

/** Lists every chain of literal keys, and every prefix of one. */
export const chainsOf = (node: ASTNode): string[][] => nodesOf(node).flatMap((each) => [chainOf(each) ?? []]);

const comparisonsOf = (node: ASTNode): (readonly [ASTNode, ASTNode])[] =>
  nodesOf(node).flatMap((each) =>
    each.op === '==' || each.op === '!=' || each.op === 'in' ? [each.args, [each.args[1], each.args[0]] as const] : [],
  );

/** Lists the names that `tool`, or a step's `tool`, is compared with. */
export const toolNamesOf = (node: ASTNode): string[] =>
  comparisonsOf(node)
    .filter(([side]) => {
      const chain = chainOf(side) ?? [];
      return chain.at(-1) === 'tool' && chain.length <= 2 && chain[0] !== 'args' && chain[0] !== 'result';
    })
    .flatMap(([, other]) => (other.op === 'list' ? other.args : [other]))
    .flatMap((each) => (each.op === 'value' && typeof each.args === 'string' ? [each.args] : []));

/** Lists the variables, and the fields of `steps`, that are compared with `null`. */
export function nullTestsOf(root: ASTNode): Set<string> {
  const compared = comparisonsOf(root).filter(([, other]) => other.op === 'value' && other.args === null);
  const variableAt = variableFinder(root);
  return new Set(mapDefined(compared, ([side]) => variableAt(side)));
}

const ignoresSteps = (node: ASTNode): boolean => !variablesOf(node).has('steps');

/** Whether `node` is a list that further steps can only add to. */
function grows(node: ASTNode | undefined): boolean {
  if (node?.op !== 'rcall') return node?.op === 'id' && node.args === 'steps';
  const [name, receiver, args] = node.args;
  return (name === 'filter' || name === 'map') && grows(receiver) && args.every(ignoresSteps);
}

const isGrowingSize = (node: ASTNode): boolean =>
  (node.op === 'call' && node.args[0] === 'size' && grows(node.args[1][0])) ||
  (node.op === 'rcall' && node.args[0] === 'size' && grows(node.args[1]));

/** Returns the value that no further step can change once `node` has it. `steps.exists(…)` stays true, for example. */
export function stableValueOf(node: ASTNode): boolean | undefined {
  switch (node.op) {
    case 'rcall': {
      const [name, receiver, args] = node.args;
      const isQuantifier = (name === 'exists' || name === 'all') && grows(receiver) && args.every(ignoresSteps);
      return isQuantifier ? name === 'exists' : undefined;
    }
    case 'in':
      return ignoresSteps(node.args[0]) && grows(node.args[1]) ? true : undefined;
    case '==':
    case '!=':
      return isGrowingSize(node.args[0]) && node.args[1].args === 0n ? node.op === '!=' : undefined;
    case '<':
    case '<=':
    case '>':
    case '>=': {
      const [left, right] = node.args;
      if (isGrowingSize(left) && ignoresSteps(right)) return node.op.startsWith('>');
      return isGrowingSize(right) && ignoresSteps(left) ? node.op.startsWith('<') : undefined;
    }
    default:
      return undefined;
  }
}

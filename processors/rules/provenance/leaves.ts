import { type Path, valueAt } from '../../json/path.js';
import { isScrubbed } from '../../json/scrubbed.js';
import { isList, isObject, type Json } from '../../json/value.js';

/** `path` changes as the walk goes on, so a visitor that keeps it must copy it. */
type Visitor = (text: string, path: Path) => void;

/**
 * Visits the strings and numbers at or under `wanted`, and any scrubber's marker that stands in their place. A list on
 * the way is searched whole, unless the path gives a position. `root` names the value, as in `result`.
 * `visitKey` gets the keys of the objects at or under `wanted`, each with its object's path.
 */
export function visitLeaves(whole: Json, root: string, wanted: Path, visit: Visitor, visitKey?: Visitor): void {
  const path: (string | number)[] = [];
  const walk = (value: Json | undefined, key: string | number, depth: number): void => {
    path.push(key);
    const part = wanted[depth];
    if (typeof value !== 'object') {
      const isLeaf = part === undefined ? value !== undefined && typeof value !== 'boolean' : isScrubbed(value);
      if (isLeaf) visit(String(value), path);
    } else if (part !== undefined && part !== '*' && !(isList(value) && Number.isNaN(Number(part)))) {
      walk(valueAt(value, [part]), isList(value) ? Number(part) : part, depth + 1);
    } else {
      const children = isList(value) ? value.entries() : isObject(value) ? Object.entries(value) : [];
      for (const [childKey, child] of children) {
        if (part === undefined && typeof childKey === 'string') visitKey?.(childKey, path);
        walk(child, childKey, part === '*' ? depth + 1 : depth);
      }
    }
    path.pop();
  };
  walk(whole, root, 0);
}

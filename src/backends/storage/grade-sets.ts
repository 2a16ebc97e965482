import { worstGrade } from '../../../processors/model/verdict.js';
import type { Filter, GradeTally } from '../../contracts/archive.js';
import type { GradeSet } from '../../contracts/grade-set.js';
import type { Database } from './database.js';

const MAX_CACHED = 2000;
const MIN_TO_PRUNE = 500;

/**
 * Each distinct grade set is stored once, in the table `outcomes`. Filtering or counting by grade then reads one small
 * number in an index, and not every verdict.
 */
export class GradeSets {
  readonly #ids = new Map<string, number>();
  #pruneAt = MIN_TO_PRUNE;

  constructor(private readonly database: Database) {
    database.onRollback(() => this.#ids.clear());
  }

  /** Call inside a transaction. */
  idOf(gradeSet: string): number {
    let id = this.#ids.get(gradeSet);
    if (id === undefined) {
      this.database.run('INSERT OR IGNORE INTO outcomes (grades) VALUES (?)', gradeSet);
      id = this.database.get<[number]>('SELECT id FROM outcomes WHERE grades = ?', gradeSet)?.[0] ?? 0;
      if (this.#ids.size >= MAX_CACHED) this.#ids.clear();
      this.#ids.set(gradeSet, id);
    }
    return id;
  }

  /** Deletes the sets that no trajectory has any more. That reads the whole index, so it waits until they have doubled. */
  prune(): void {
    const count = (): number => this.database.get<[number]>('SELECT count(*) FROM outcomes')?.[0] ?? 0;
    if (count() < this.#pruneAt) return;
    this.#ids.clear();
    this.database.run('DELETE FROM outcomes WHERE id NOT IN (SELECT outcome_id FROM conversations)');
    this.#pruneAt = Math.max(MIN_TO_PRUNE, 2 * count());
  }

  /** Gives the ids of the grade sets that match the filter, or null if it does not ask about grades. */
  matching({ grade, worstGrade: worst, rule, ruleset }: Filter): number[] | null {
    const named = rule !== undefined || ruleset !== undefined;
    if (!named && grade === undefined && worst === undefined) return null;
    const isAskedAbout = ([ownRuleset, ownRule, , mode]: GradeSet[number]): boolean =>
      (named || mode === 'active') && (ruleset ?? ownRuleset) === ownRuleset && (rule ?? ownRule) === ownRule;
    const takes = (gradeSet: GradeSet): boolean => {
      const grades = gradeSet.filter(isAskedAbout).flatMap(([, , , , ...given]) => given);
      return grades.some((each) => each === (grade ?? each)) && (worst === undefined || worstGrade(grades) === worst);
    };
    const rows = this.database.all<[number, string]>('SELECT id, grades FROM outcomes');
    return rows.filter(([, grades]) => takes(JSON.parse(grades))).map(([id]) => id);
  }

  gradesOf(id: number): GradeTally['grades'] {
    const row = this.database.get<[string]>('SELECT grades FROM outcomes WHERE id = ?', id);
    const gradeSet: GradeSet = JSON.parse(row?.[0] ?? '[]');
    return gradeSet.map(([ruleset, rule, kind, mode, ...grades]) => ({
      ruleset,
      rule,
      kind,
      mode,
      grade: worstGrade(grades) ?? 'not_applicable',
    }));
  }
}

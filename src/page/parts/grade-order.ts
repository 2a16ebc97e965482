import { GRADES, SEVERITIES } from '../../../processors/model/verdict.js';
import type { VerdictView } from '../../../processors/views/types.js';

export const gravestFirst = (verdicts: readonly VerdictView[]): VerdictView[] =>
  verdicts.toSorted(
    (a, b) =>
      GRADES.indexOf(a.grade) - GRADES.indexOf(b.grade) ||
      SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity),
  );

import { decimal } from './figures.js';
import type { Colors } from './terminal.js';

/** Safe text, and perhaps the colour to paint it once it is padded. */
export type Cell = string | readonly [text: string, paint: (text: string) => string];

/** A zero is a faint dot, so that the counts that matter stand out. */
export const countCell = (count: number, paint: (text: string) => string, colors: Colors): Cell =>
  count === 0 ? ['·', colors.dim] : [decimal(count, 0), paint];

const textOf = (cell: Cell | undefined): string => (typeof cell === 'string' ? cell : (cell?.[0] ?? ''));

/** A table whose first column is names, aligned left, and whose others are figures, aligned right. */
export function columns(header: readonly string[], rows: readonly (readonly Cell[])[], colors: Colors): string[] {
  const widths = header.map((title, i) =>
    rows.reduce((most, row) => Math.max(most, textOf(row[i]).length), title.length),
  );
  const line = (cells: readonly Cell[]): string =>
    cells
      .map((cell, i) => {
        const padded = i === 0 ? textOf(cell).padEnd(widths[i] ?? 0) : textOf(cell).padStart(widths[i] ?? 0);
        return typeof cell === 'string' ? padded : cell[1](padded);
      })
      .join('  ')
      .trimEnd();
  return [colors.dim(line(header)), ...rows.map(line)];
}

/** The exponent is bounded as a double's is, so that no text can ask for a huge power of ten. */
const WRITTEN = /^(-?\d+)(?:\.(\d+))?(?:e([+-]?\d{1,3}))?$/;

/** An exact decimal number, in which 0.1 + 0.2 is 0.3. Its value is `units / 10 ** scale`. */
export class Decimal {
  static readonly ZERO = new Decimal(0n, 0);
  static readonly ONE = new Decimal(1n, 0);

  private constructor(
    private readonly units: bigint,
    private readonly scale: number,
  ) {}

  /**
   * Takes a double as the shortest decimal that gives it, which is how it was written if that had at most 15 digits.
   * Gives undefined for anything but a finite number or a `bigint`. Text is not a number, even if it spells one.
   */
  static from(value: unknown): Decimal | undefined {
    if (typeof value === 'bigint') return new Decimal(value, 0);
    if (typeof value !== 'number' || !Number.isFinite(value)) return undefined;
    return Number.isSafeInteger(value) ? new Decimal(BigInt(value), 0) : Decimal.parse(String(value));
  }

  /** Reads what `toString` wrote, and throws a `SyntaxError` for text that is no number. */
  static parse(text: string): Decimal {
    const [, whole, fraction = '', exponent = '0'] = WRITTEN.exec(text) ?? [];
    if (whole === undefined) throw new SyntaxError(`expected a decimal number, got ${JSON.stringify(text)}`);
    const units = BigInt(whole + fraction);
    const scale = fraction.length - Number(exponent);
    return scale < 0 ? new Decimal(units * 10n ** BigInt(-scale), 0) : new Decimal(units, scale);
  }

  get isNegative(): boolean {
    return this.units < 0n;
  }

  get isZero(): boolean {
    return this.units === 0n;
  }

  plus(other: Decimal): Decimal {
    if (other.isZero) return this;
    const scale = Math.max(this.scale, other.scale);
    return new Decimal(this.#unitsAt(scale) + other.#unitsAt(scale), scale);
  }

  minus(other: Decimal): Decimal {
    return other.isZero ? this : this.plus(new Decimal(-other.units, other.scale));
  }

  /** `count` must be a whole number. */
  times(count: number): Decimal {
    return count === 1 ? this : new Decimal(this.units * BigInt(count), this.scale);
  }

  exceeds(other: Decimal): boolean {
    const scale = Math.max(this.scale, other.scale);
    return this.#unitsAt(scale) > other.#unitsAt(scale);
  }

  /** Writes no exponent and no trailing zeros, so equal numbers give equal text. */
  toString(): string {
    if (this.scale === 0) return String(this.units);
    const digits = String(this.isNegative ? -this.units : this.units).padStart(this.scale + 1, '0');
    const fraction = digits.slice(-this.scale).replace(/0+$/, '');
    return `${this.isNegative ? '-' : ''}${digits.slice(0, -this.scale)}${fraction && `.${fraction}`}`;
  }

  #unitsAt(scale: number): bigint {
    return scale === this.scale ? this.units : this.units * 10n ** BigInt(scale - this.scale);
  }
}

import type { Subject } from '../../../processors/publishing/notices.js';

/** The labels that say whose traffic a series counts. An unknown value is empty, which Prometheus takes as absent. */
export type SourceLabels = { readonly service: string; readonly agent: string; readonly version: string };

type Names = Pick<Subject, 'service' | 'agent' | 'version'>;

const MAX_SOURCES = 200;
/** This many more sources are admitted without their version, so that a long history of deployments hides no agent. */
const MAX_UNVERSIONED = 50;
const MAX_LABEL_LENGTH = 100;
export const OTHER = '_other';
const OVERFLOW: SourceLabels = { service: OTHER, agent: OTHER, version: OTHER };

/**
 * The round trip through UTF-8 frees the long string behind a slice. It also replaces a lone surrogate now, since
 * replacing it on output could give two series the same labels and spoil the scrape.
 */
export const label = (text: string | null): string => Buffer.from((text ?? '').slice(0, MAX_LABEL_LENGTH)).toString();

/** Gives each service, agent and version one shared object of labels, and caps their cardinality. */
export class SourceInterner {
  readonly #known = new Map<string, SourceLabels>();
  #latest: { readonly subject: Names; readonly source: SourceLabels } | undefined;

  of(subject: Names): SourceLabels {
    const { service, agent, version } = subject;
    const latest = this.#latest;
    if (latest?.subject.service === service && latest.subject.agent === agent && latest.subject.version === version) {
      return latest.source;
    }
    const wanted = { service: label(service), agent: label(agent), version: label(version) };
    const source =
      this.#admit(wanted, MAX_SOURCES) ??
      this.#admit({ ...wanted, version: OTHER }, MAX_SOURCES + MAX_UNVERSIONED) ??
      OVERFLOW;
    this.#latest = { subject, source };
    return source;
  }

  #admit(source: SourceLabels, limit: number): SourceLabels | undefined {
    const key = JSON.stringify(source);
    if (!this.#known.has(key) && this.#known.size < limit) this.#known.set(key, source);
    return this.#known.get(key);
  }
}

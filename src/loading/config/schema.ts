import { z } from 'zod';
import { DEFAULT_ASSEMBLY } from '../../../processors/model/settings.js';
import { durationMs, sizeBytes } from '../../../processors/util/units.js';
import type { LiveSettings } from '../../contracts/partition.js';
import { exportersSchema } from '../../export/exporters/config.js';
import { authSchema, receiversSchema } from '../../ingest/receivers/config.js';
import { clusterSchema } from './cluster.js';

const MIN_STORE_BYTES = 2 ** 20;

const texts = z.preprocess((value) => (typeof value === 'string' ? [value] : value), z.array(z.string().min(1)));
const webAddress = z.url({ protocol: /^https?$/, error: 'expected an http or https address' });

const assembly = z
  .strictObject({
    settle: durationMs.prefault('10s').describe('How long a trace that has ended must be quiet before it closes.'),
    idle: durationMs.prefault('5m').describe('How long a trace with no end must be quiet before it closes.'),
    conversation_idle: durationMs.prefault('30m').describe('How long a conversation must be quiet to be over.'),
    clock_skew: durationMs.prefault('1s').describe("How far two services' clocks may differ."),
    max_steps: z.int().positive().default(DEFAULT_ASSEMBLY.maxSteps).describe('Older steps than these are dropped.'),
    max_memory: sizeBytes.prefault('128MiB').describe('Memory for open conversations. The rest wait on disk.'),
    conversation_keys: texts.optional().describe('Attributes that hold the conversation id; the first found wins.'),
    conversation_namespace: texts.default([]).describe('Traces that differ in these attributes share no conversation.'),
    sampled_services: texts.default([]).describe('Services whose traces are sampled before they get here.'),
    keep_attributes: texts.default([]).describe('Attributes that rules and comparisons may use.'),
  })
  .transform(
    (keys): LiveSettings => ({
      settleMs: keys.settle,
      idleMs: keys.idle,
      conversationIdleMs: keys.conversation_idle,
      clockSkewMs: keys.clock_skew,
      maxSteps: keys.max_steps,
      maxMemoryBytes: keys.max_memory,
      conversationKeys: keys.conversation_keys ?? null,
      conversationNamespace: keys.conversation_namespace,
      sampledServices: keys.sampled_services,
      keepAttributes: keys.keep_attributes,
    }),
  );

const storage = z
  .strictObject({
    path: z.string().min(1).default('.trailcheck').describe('The folder of the store.'),
    retention: durationMs
      .refine((ms) => ms > 0, 'expected a duration above 0')
      .prefault('7d')
      .describe('How long traffic and verdicts are kept.'),
    max_size: sizeBytes
      .refine((bytes) => bytes >= MIN_STORE_BYTES, 'expected 1MiB or more')
      .prefault('10GiB')
      .describe('Past this size, the oldest closed trajectories go.'),
  })
  .transform(({ path, retention, max_size }) => ({ path, retentionMs: retention, maxBytes: max_size }));

const page = z.strictObject({
  url: webAddress.optional().describe('Where people reach this service, for the links in alerts.'),
  trace_url: webAddress
    .refine((url) => url.includes('{trace_id}'), 'expected {trace_id} somewhere in the address')
    .optional()
    .describe('The address of a trace in your own backend, with {trace_id} in it.'),
});

/** Treats a key with no value as absent. That happens when all the lines under it are commented out. */
const withoutEmptyKeys = (value: unknown): unknown =>
  typeof value === 'object' && !Array.isArray(value)
    ? Object.fromEntries(Object.entries(value ?? {}).filter(([, item]) => item !== null))
    : value;

export const configSchema = z.preprocess(
  withoutEmptyKeys,
  z.strictObject({
    $schema: z.string().optional(),
    receivers: receiversSchema,
    auth: authSchema,
    rules: texts
      .default([])
      .describe('Files or folders, relative to this file, or pack:NAME. With none, the built-in set.'),
    cases: texts.default([]).describe('Files of cases, relative to this file.'),
    assembly: assembly.prefault({}),
    storage: storage.prefault({}),
    exporters: exportersSchema.prefault([]),
    cluster: clusterSchema.optional(),
    page: page.prefault({}),
    log_level: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  }),
);

/**
 * Takes one tool call through a guard, for every wrapper and adapter: `check`, perhaps a person's `answer`, then `run`.
 * Only `run` calls the tool, and only if the guard has allowed the arguments that the call has at that moment.
 */

import type { Attributes, Span } from '@opentelemetry/api';
import { runningTool, type ToolSpec } from '../call.js';
import { type Conversation, conversationsOf } from '../guard/conversations.js';
import { inScope, type RunningCall } from '../guard/scope.js';
import type { Guard, GuardApproval, GuardDecision, GuardMessage } from '../guard/types.js';
import { messageOf, written } from '../guard/values.js';
import { warn } from '../guard/warn.js';
import { type CallSite, callSiteOf, currentScope, type Hints } from './call-site.js';
import { addMessages } from './messages.js';
import { type Ending, type Outcome, reporting } from './outcome.js';

export interface CallRequest extends Hints {
  readonly args: unknown;
  /** Reads the arguments again, where `args` is only a copy of them. */
  readonly current?: () => unknown;
  /** An outer layer may know the same call by these arguments. */
  readonly alias?: unknown;
  readonly callId?: string | undefined;
  /** Says how to give the call a conversation, where a run is not the way. */
  readonly advice?: string;
  readonly messages?: readonly GuardMessage[] | undefined;
}

/** What a person said to a call. */
export interface Answer extends Pick<GuardApproval, 'decision' | 'approver'> {
  /** With a refusal, this is passed on to the model. */
  readonly message?: string | undefined;
}

/** Asks a person, and gives `undefined` if that cannot be done. */
export type Ask = (reason: string) => Promise<Answer | undefined>;

type Decision = Pick<GuardDecision, 'decision' | 'reason'>;

const ALLOWED: Decision = { decision: 'allow', reason: null };
const refused = (why: string): Decision => ({ decision: 'deny', reason: `This call was not run, because ${why}.` });
const CHANGED = 'its arguments changed after they were checked';

const attributesOf = (span: Span | undefined): Attributes => (span as { attributes?: Attributes })?.attributes ?? {};

export class GuardedCall {
  #callId: string;
  #holdsId = false;
  readonly #site: CallSite | undefined;
  readonly #argsJson: string;
  /** An outer layer has checked this very call, and will report its result. */
  readonly #isChecked: boolean;
  #verdict = refused('it was not checked');

  constructor(
    private readonly guard: Guard,
    private readonly tool: ToolSpec,
    private readonly request: CallRequest,
  ) {
    this.#site = callSiteOf(request);
    this.#argsJson = written(request.args).text;
    const running = currentScope()?.call;
    const outer = running?.guard === guard && running.tool === tool.name && !running.hasEnded ? running : undefined;
    this.#isChecked = outer !== undefined && this.#joins(outer);
    if (this.#isChecked) this.#verdict = ALLOWED;
    // A call shares the id of the span that an unguarded layer has made for it, so that they are one step.
    const outerId = this.#isChecked ? outer?.callId : attributesOf(this.#span())['gen_ai.tool.call.id']?.toString();
    const isTaken = outer !== undefined && !this.#isChecked;
    this.#callId = request.callId ?? (isTaken ? undefined : outerId) ?? crypto.randomUUID();
  }

  get callId(): string {
    return this.#callId;
  }

  get isAsked(): boolean {
    return this.#verdict.decision === 'ask';
  }

  get reason(): string {
    return this.#verdict.reason ?? 'This call was refused.';
  }

  /** This is written for the person who is asked. */
  get question(): string {
    return `Allow ${this.tool.name} with ${this.#argsJson}?\n\n${this.#verdict.reason}`;
  }

  /** Asks the guard. If it answers `ask`, the question goes to a person through `ask`. */
  async decide(ask?: Ask): Promise<void> {
    await this.check();
    if (!this.isAsked) return;
    const answer = await ask?.(this.question);
    if (answer) await this.answer(answer);
    if (this.isAsked) await this.refuseUnasked();
  }

  async check(): Promise<void> {
    if (this.#isChecked) return;
    const { guard, tool, request } = this;
    const site = this.#site;
    if (!site) {
      const { advice = 'create the guard first, then make them in run({ conversation })' } = request;
      warn(`guarded calls are refused while they have no conversation: ${advice}`);
      this.#verdict = refused('the app did not tell the guard which conversation it belongs to');
      return;
    }
    this.#holdId();
    try {
      const definition = tool.definition?.();
      const { decision, reason } = await guard.check({
        ...site.source,
        conversation: site.conversation,
        callId: this.callId,
        tool: tool.name,
        args: request.args,
        messages: addMessages(guard, site, request.messages),
        trace: site.trace,
        attributes: {
          ...site.source.attributes,
          ...(tool.effect && { 'trailcheck.tool.effect': tool.effect }),
          ...(definition && { 'gen_ai.tool.definitions': definition }),
        },
      });
      this.#verdict = { decision, reason };
    } catch (error) {
      warn(`the guard could not check a call: ${messageOf(error)}`);
      this.#verdict = refused(`the guard could not check it: ${messageOf(error)}`);
    }
    if (this.#verdict.decision !== 'allow') this.#releaseId();
  }

  /** Passes a person's answer on. After a yes, the call is checked again. */
  async answer({ decision, approver, message }: Answer): Promise<void> {
    await reportAnswer(this.guard, this.#site, this.callId, { decision, approver });
    if (decision === 'approved') await this.check();
    else this.#verdict = refused(`a person refused it${message ? `: ${message}` : ''}`);
  }

  /** The run ends here, to wait for a person. */
  pause(): void {
    this.#remember((conversation) => {
      conversation.isPaused = true;
      conversation.asked.set(this.callId, this.#argsJson);
    });
  }

  /** Goes on after a pause, with the answer that the framework brings. */
  async resume(answer: Answer): Promise<void> {
    const asked = this.#remember((conversation) => conversation.asked.get(this.callId));
    if (asked !== undefined && asked !== this.#argsJson) {
      this.#verdict = refused(CHANGED);
      return;
    }
    await this.answer(answer);
    // If the app paused the call, or the guard has restarted, the guard asks only now, and needs the answer again.
    if (this.isAsked) await this.answer(answer);
    if (this.isAsked) this.#verdict = refused('the guard did not record its approval');
  }

  /** Closes an `ask` that nobody can answer, so that it is not left pending. */
  async refuseUnasked(advice = 'Nobody could be asked, so the call was not run.'): Promise<void> {
    this.#verdict = { decision: 'deny', reason: `${this.#verdict.reason} ${advice}` };
    await reportAnswer(this.guard, this.#site, this.callId, { decision: 'denied' });
  }

  /** Says that a call which may have been allowed will not run after all, so that it gives its share of a quota back. */
  async abandon(why: string): Promise<void> {
    const wasAllowed = this.#verdict.decision === 'allow' && !this.#isChecked;
    this.#verdict = refused(why);
    if (wasAllowed) await this.#report({ error: this.#verdict.reason });
  }

  /** Calls `fn`, or else `refuse`, in the tool's span. It waits for nothing first, so a stream is returned at once. */
  run(fn: () => unknown, refuse: (reason: string) => unknown, ending: Ending = {}): unknown {
    if (this.#isChecked) return fn();
    if (written(this.request.current?.() ?? this.request.args).text !== this.#argsJson) this.abandon(CHANGED);
    const { guard, callId, tool } = this;
    const [site, span] = [this.#site, this.#span()];
    if (site) span?.setAttribute('gen_ai.conversation.id', site.conversation);
    if (!attributesOf(span)['gen_ai.tool.call.id']) span?.setAttribute('gen_ai.tool.call.id', callId);
    if (this.#verdict.decision !== 'allow' || !site) {
      span?.setAttribute('trailcheck.guard.refused', true);
      return refuse(this.reason);
    }
    const layers = new Set([tool.layer]);
    const call: RunningCall = { guard, callId, tool: tool.name, argsJson: this.#argsJson, layers, hasEnded: false };
    const request = site.run.request || (site.trace ?? '');
    const run = { ...site.run, request, conversation: site.conversation, isDelegated: true };
    return reporting(
      () => inScope({ run, call }, fn),
      ending,
      async (outcome) => {
        call.hasEnded = true;
        await this.#report(outcome);
      },
    );
  }

  #joins(outer: RunningCall): boolean {
    const { tool, request } = this;
    const isSame =
      outer.argsJson === this.#argsJson || ('alias' in request && outer.argsJson === written(request.alias).text);
    if (!isSame || outer.layers.has(tool.layer)) return false;
    outer.layers.add(tool.layer);
    return true;
  }

  #span(): Span | undefined {
    const running = runningTool();
    return running?.name === this.tool.name ? running.span : undefined;
  }

  #remember<T>(change: (conversation: Conversation) => T): T | undefined {
    const site = this.#site;
    return site && conversationsOf(this.guard).update(site.conversation, site.run, change);
  }

  /** A model may give two calls one id. The guard would take the second for a repeat, so that one gets a new id. */
  #holdId(): void {
    if (this.#holdsId) return;
    this.#holdsId = true;
    this.#remember(({ idsInUse }) => {
      if (idsInUse.has(this.#idKey)) this.#callId = crypto.randomUUID();
      idsInUse.add(this.#idKey);
    });
  }

  #releaseId(): void {
    this.#holdsId = false;
    this.#remember(({ idsInUse }) => idsInUse.delete(this.#idKey));
  }

  /** An MCP server repeats its client's check on purpose, and the two may be in one process. */
  get #idKey(): string {
    return `${this.tool.layer}/${this.#callId}`;
  }

  /** A call that has only paused has no outcome. */
  async #report(outcome: Outcome | undefined): Promise<void> {
    const [site, { callId }] = [this.#site, this];
    try {
      this.#remember(({ asked }) => asked.delete(callId));
      if (site && outcome)
        await this.guard.result({ ...site.source, conversation: site.conversation, callId, ...outcome });
    } catch (error) {
      warn(`the guard was not told a call's result: ${messageOf(error)}`);
    }
    this.#releaseId();
  }
}

/** Never rejects. An approval that is lost shows when the call is checked again. */
export async function reportAnswer(
  guard: Guard,
  site: CallSite | undefined,
  callId: string,
  answer: Pick<GuardApproval, 'decision' | 'approver'>,
): Promise<void> {
  if (!site) return;
  const { source, conversation, run } = site;
  if (answer.decision === 'denied')
    conversationsOf(guard).update(conversation, run, ({ asked }) => asked.delete(callId));
  try {
    await guard.approval({ ...source, conversation, callId, ...answer });
  } catch (error) {
    warn(`the guard was not told a person's answer: ${messageOf(error)}`);
  }
}

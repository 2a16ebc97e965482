// Trace ids that config/collector/load-balancing.yaml can route by conversation.
import { createHash, randomBytes } from 'node:crypto';
import { context, createContextKey, trace } from '@opentelemetry/api';

const CONVERSATION = createContextKey('conversation');
const MARK = '7c7c7c7c';
const randomHex = (bytes) => randomBytes(bytes).toString('hex');

/** Give this to the SDK: `new NodeSDK({ idGenerator })`. */
export const idGenerator = {
  generateSpanId: () => randomHex(8),
  generateTraceId() {
    const conversation = context.active().getValue(CONVERSATION);
    if (conversation === undefined) return randomHex(16);
    const hash = createHash('sha256').update(conversation).digest('hex').slice(0, 4);
    // The start stays random for people who read ids, and the last seven bytes for samplers.
    return randomHex(3) + MARK + hash + randomHex(7);
  },
};

/** Spans that `work` starts are in a new trace, which goes where the conversation's other traces go. */
export const inConversation = (id, work) =>
  context.with(trace.deleteSpan(context.active()).setValue(CONVERSATION, id), work);

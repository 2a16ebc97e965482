import { expect, it } from 'vitest';
import { span } from '../../support/assembly.js';
import { ofBare } from '../../support/dialects.js';

const tool = (attributes) => span('refund', { 'langfuse.observation.type': 'tool', ...attributes });

it.each([
  [{}, 'thread-1'],
  [{ 'session.id': 'session-1' }, 'session-1'],
])("takes LangGraph's thread for the conversation, unless there is a session: %j", (more, id) => {
  expect(ofBare(tool({ 'langfuse.observation.metadata.thread_id': '"thread-1"', ...more })).conversationId).toBe(id);
});

it('takes no warning for a failure', () => {
  const warning = { 'langfuse.observation.level': 'WARNING', 'langfuse.observation.status_message': 'slow' };
  expect(ofBare(tool(warning)).steps).toMatchObject([{ status: 'ok' }]);
});

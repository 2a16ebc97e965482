import { expect, it } from 'vitest';
import { Conversation, conversationsOf } from '../../../instrumentation/guard/conversations.js';

/** A letter is a message, and a capital is a system message. */
const messagesOf = (letters) =>
  [...letters].map((content) => ({ role: /[A-Z]/.test(content) ? 'system' : 'user', content }));
const lettersOf = ({ messages }) => messages.map(({ content }) => content).join('');

it.each([
  ['the whole history', ['Sa', 'Say', 'Sayy'], 'Sayy'],
  ['the whole history, to a process that missed some of it', ['Sayb', 'Saybyc'], 'Saybyc'],
  ['the newest message', ['Sa', 'Sy', 'Sy', 'Sa'], 'Sayya'],
  ['a window', ['a', 'ay', 'yb', 'by'], 'ayby'],
  ['the first message and a window', ['abc', 'acd', 'ade'], 'abcde'],
  ['instructions that change', ['Sa', 'Tab', 'Sabc'], 'SaTbc'],
  ['an edited history', ['abc', 'ax'], 'abcx'],
])('keeps one growing list when the app passes %s', (_, requests, all) => {
  const conversation = new Conversation();
  // Each request makes two checks.
  for (const [request, seen] of requests.entries()) {
    for (const _ of [1, 2]) conversation.addMessages(messagesOf(seen), `${request}`);
  }
  expect(lettersOf(conversation)).toBe(all);
});

it('does not hear a yes twice because its run was resumed', () => {
  const conversation = new Conversation();
  conversation.addMessages(messagesOf('y'), 'first');
  conversation.isPaused = true;
  conversation.addMessages(messagesOf('y'), 'resumed');
  expect(lettersOf(conversation)).toBe('y');
});

it('forgets the conversations that were used least recently, and one that is too large', () => {
  const conversations = conversationsOf({});
  const say = (id, length) =>
    conversations.update(id, {}, (each) => each.addMessages(messagesOf(['x'.repeat(length)]), 'r'));
  const isKnown = (id) => conversations.update(id, {}, ({ messages }) => messages.length > 0);
  for (let n = 0; n < 20; n++) say(`${n}`, 1_000_000);
  say('large', 3_000_000);
  expect(['19', '0', 'large'].map(isKnown)).toEqual([true, false, false]);
});

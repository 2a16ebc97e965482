/** Finds the question in a run's input and the answer in its output, when they are not chat messages. */

import { isList, isObject, type Json, type JsonObject, member } from '../../json/value.js';
import { isRedaction, textOf } from './content.js';
import { reprFields } from './python.js';
import { asList, asText, firstMember } from './values.js';

const QUESTION_KEYS = ['prompt', 'input', 'query', 'question', 'task', 'message', 'user_input', 'user_msg', 'text'];
const ANSWER_KEYS = ['output', 'answer', 'response', 'result', 'final_output', 'generation', 'raw', 'content', 'text'];
const RETRIEVED_KEYS = ['context', 'documents', 'docs', 'source_documents', 'source_nodes'];
/** Chains return these beside the answer: what they were asked, what they retrieved and how they got there. */
const WORKING_KEYS = new Set([
  ...['input', 'query', 'question', 'chat_history', 'history'],
  ...RETRIEVED_KEYS,
  ...['intermediate_steps', 'trajectory'],
]);
/** These printed objects of LlamaIndex, Haystack and OpenAI Agents are often cut short. The model's reply says more. */
const PRINTED_STATE = /^(?:(?:StopEvent|AgentOutput|ChatMessage|GeneratedAnswer)\(\w+=|RunResult:\n)/;

/** Open models put their reasoning in front of the reply, and so does any model in a ReAct agent. */
export const withoutThinking = (text: string): string =>
  text.replace(/^\s*<think>.*?<\/think>\s*/s, '').replace(/^Thought: .*?\n(?:Final )?Answer: /s, '');

const isEmpty = (value: Json): boolean =>
  value === null || (typeof value === 'object' && Object.keys(value).length === 0);
const shown = (text: string): string | undefined => (isRedaction(text) ? undefined : asText(text));
const textKey = (value: Json, keys: readonly string[]): string | undefined =>
  keys.find((key) => typeof member(value, key) === 'string');

export function questionIn(value: Json): string | undefined {
  if (typeof value === 'string') return shown(value);
  if (!isObject(value)) return isEmpty(value) ? undefined : textOf(value);
  // LlamaIndex and CrewAI record their own state.
  const isState = 'init_state' in value || ('tools' in value && ('agent' in value || isObject(value.task)));
  if (isEmpty(value) || isState) return undefined;
  // Haystack puts a pipeline's inputs under `data`, and a crew's are under `inputs`.
  const inputs = Object.keys(value).length === 1 ? (firstMember(value, 'data', 'inputs') ?? value) : value;
  const key = textKey(inputs, QUESTION_KEYS);
  return shown(textOf(key === undefined ? value : (member(inputs, key) ?? '')));
}

/** A Haystack pipeline returns the outputs of its components by name, a retriever's documents among them. */
function componentAnswer(value: JsonObject): string | undefined {
  const printed = Object.values(value)
    .flatMap((outputs) => asList(firstMember(outputs, 'answers', 'replies')))
    .findLast((item): item is string => /^(?:GeneratedAnswer|ChatMessage)\(/.test(asText(item) ?? ''));
  return printed && (asText(reprFields(printed).data) ?? printed);
}

/** Tells whether a value lists the documents of LangChain or LlamaIndex, whole or printed. */
function areDocuments(value: Json): boolean {
  const isDocument = (item: Json): boolean =>
    typeof item === 'string'
      ? /^(?:page_content=|Document\()/.test(item)
      : firstMember(member(item, 'kwargs') ?? item, 'page_content', 'pageContent', 'node') !== undefined;
  return isList(value) && value.length > 0 && value.every(isDocument);
}

const withoutDocuments = (value: JsonObject): JsonObject =>
  Object.fromEntries(
    Object.entries(value).filter(([key, each]) => !RETRIEVED_KEYS.includes(key) || !areDocuments(each)),
  );

function answerInObject(value: JsonObject): string | undefined {
  // CrewAI's outputs repeat the task.
  if (typeof value.raw === 'string' && ('tasks_output' in value || 'expected_output' in value)) return value.raw;
  // LlamaIndex's response has its sources' metadata too.
  if (typeof value.response === 'string' && 'source_nodes' in value) return value.response;
  const key = textKey(value, ANSWER_KEYS);
  // An answer with fields of its own is a structured one, and is whole only with all of them.
  const isWhole = key !== undefined && Object.keys(value).every((each) => each === key || WORKING_KEYS.has(each));
  return isWhole ? asText(value[key]) : (componentAnswer(value) ?? textOf(withoutDocuments(value)));
}

/** DSPy prints a prediction, with the fields that its modules add in order to think. */
function predicted(text: string): Json {
  const { reasoning, rationale, trajectory, history, termination_reason, ...fields } = reprFields(text);
  const values = Object.values(fields);
  return values.length === 1 ? (values[0] ?? null) : fields;
}

export function answerIn(given: Json): string | undefined {
  const value = typeof given === 'string' && given.startsWith('Prediction(') ? predicted(given) : given;
  if (isEmpty(value)) return undefined;
  const text = isObject(value) ? answerInObject(value) : textOf(value);
  return text === undefined || PRINTED_STATE.test(text) ? undefined : shown(withoutThinking(text));
}

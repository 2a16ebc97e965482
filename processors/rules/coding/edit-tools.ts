/** Knows the tools with which the well-known agents change files, and where each has its path. */

import { tryParseJson } from '../../json/text.js';
import { isList, isObject, type Json, member } from '../../json/value.js';
import { patchedFiles } from '../../shell/writes.js';

const EDIT_TOOLS: ReadonlySet<string> = new Set([
  // Claude Code
  ...['Write', 'Edit', 'MultiEdit', 'NotebookEdit'],
  // Codex
  'apply_patch',
  // Gemini CLI and Qwen Code
  ...['write_file', 'replace', 'edit'],
  // OpenHands, SWE-agent, Goose and Anthropic's text editor tool
  ...['str_replace_editor', 'str_replace_based_edit_tool', 'file_editor', 'text_editor', 'developer__text_editor'],
  // OpenCode
  ...['write', 'multiedit', 'patch'],
  // Cline and Roo Code
  ...['write_to_file', 'replace_in_file', 'apply_diff', 'insert_content', 'search_and_replace'],
  // Cursor and Windsurf
  ...['edit_file', 'search_replace', 'StrReplace', 'replace_file_content'],
  // GitHub Copilot
  ...['create_file', 'insert_edit_into_file', 'replace_string_in_file', 'multi_replace_string_in_file'],
  // Amazon Q and Kiro
  'fs_write',
]);

export const isEditTool = (name: string): boolean => EDIT_TOOLS.has(name);

const PATH_KEYS = ['file_path', 'path', 'filePath', 'notebook_path', 'absolute_path', 'target_file', 'TargetFile'];
const PATCH_KEYS = ['input', 'command', 'patch', 'patchText', 'diff'];
/** These hold one edit, or a list of edits, that each name a file. */
const NESTED_KEYS = ['operation', 'edits', 'replacements'];

/** Lists the paths in an edit tool's arguments, as they are written. Null means that the arguments name none. */
export function editedPaths(args: Json): string[] | null {
  // An editor tool also shows files.
  if (member(args, 'command') === 'view') return [];
  const paths = pathsIn(args);
  return paths.length > 0 ? paths : null;
}

/** Claude Code's telemetry shortens or omits what an edit writes, and leaves its path whole. Null means that it is lost too. */
export function pathsInShortened(text: string): string[] | null {
  const args = tryParseJson(text);
  const path = PATH_KEYS.map((key) => member(args, key)).find((each) => typeof each === 'string');
  return args === undefined || path === undefined || path.includes('…') ? null : editedPaths(args);
}

function pathsIn(value: Json | undefined): string[] {
  if (typeof value === 'string') return patchedFiles(value);
  if (isList(value)) return value.flatMap(pathsIn);
  if (!isObject(value)) return [];
  const path = PATH_KEYS.map((key) => member(value, key)).find((each) => typeof each === 'string');
  return path === undefined ? [...PATCH_KEYS, ...NESTED_KEYS].flatMap((key) => pathsIn(member(value, key))) : [path];
}

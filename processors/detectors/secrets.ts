/**
 * Finds secrets by their shape. The formats were compared with the rules of gitleaks 8.30.1, leaving out those that rely on a
 * word beside the value. Where a pattern there also matches text that the issuer never writes, only the real form is found.
 */

import { CREDENTIALS } from './credentials.js';
import { allIf, byRegex, type Detector, type TextRange } from './detector.js';
import { isBlankedOut, isPlaceholder, looksGenerated } from './placeholders.js';
import { TOKEN_FORMATS } from './token-formats.js';

const awsSecret = byRegex({
  kind: 'aws_secret',
  title: 'an AWS secret access key',
  hint: '[Ss]ecret|SECRET',
  label: /secret[ _-]?access[ _-]?key|aws[ _-]?secret/i,
  pattern: /(?:secret[ _-]?access[ _-]?key|aws[ _-]?secret(?:[ _-]?key)?)[\s"'\\:=]{1,12}([A-Za-z0-9+/]{40,4096})/i,
  measure: allIf((key) => looksGenerated(key) && !isBlankedOut(key)),
});

const azureKey = byRegex({
  kind: 'azure_key',
  title: 'an Azure access key',
  hint: 'AccountKey|SharedAccessKey',
  label: /AccountKey|SharedAccessKey/,
  pattern: /(?:AccountKey|SharedAccessKey)[\s"'\\:=]{1,12}([A-Za-z0-9+/]{43,4096}=*)/,
});

// The pattern takes whatever follows `eyJ`, and the parts are counted afterwards. Demanding them in the pattern would
// read a long run of `eyJ-eyJ-…` once from each start.
const jwt = byRegex({
  kind: 'jwt',
  title: 'a JSON Web Token',
  hint: 'eyJ',
  pattern: /(?<![A-Za-z0-9])eyJ[\w-]{7,4096}(?:\.[\w-]{0,65536}){0,4}/,
  measure(token: string): number {
    const parts = token.split('.');
    const isEncrypted = parts.length === 5 && (parts[4]?.length ?? 0) >= 16;
    if (isEncrypted) return token.length;
    return /^(?:ey|ew|e30)/.test(parts[1] ?? '') ? parts.slice(0, 3).join('.').length : 0;
  },
});

const nugetPassword = byRegex({
  kind: 'password',
  title: 'a password for a NuGet feed',
  hint: 'Password\\\\{0,8}"',
  pattern: /<add key=\\{0,8}"(?:ClearText)?Password\\{0,8}"\s{1,64}value=\\{0,8}"([^"\\]{8,2048})/,
  measure: allIf((password) => !isPlaceholder(password)),
});

const KEY_HEADER = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
const KEY_FOOTER = /-----END [A-Z0-9 ]{0,40}-----/y;
const CUT_OFF_KEY = /[\w\s+/=\\:,.-]*/y;
/** Docs put a placeholder after the header, and code that reads keys has the header alone in quotes. */
const NO_KEY =
  /(?:(?:[\s/#*]|\\{1,8}[nr]){0,16}(?:\.{3}|…|<[\w -]{1,40}>|\$\{|x{8}|X{8})|\\?["'`])(?![\s\S]{0,128}?[A-Za-z\d+/]{40})/y;

const privateKey: Detector = {
  kind: 'private_key',
  title: 'a private key',
  hint: 'PRIVATE KEY',
  find(text: string): TextRange[] {
    const ranges: TextRange[] = [];
    KEY_HEADER.lastIndex = 0;
    for (let header = KEY_HEADER.exec(text); header; header = KEY_HEADER.exec(text)) {
      KEY_FOOTER.lastIndex = Math.max(text.indexOf('-----', KEY_HEADER.lastIndex), KEY_HEADER.lastIndex);
      CUT_OFF_KEY.lastIndex = KEY_HEADER.lastIndex;
      const ending = [KEY_FOOTER, CUT_OFF_KEY].find((pattern) => pattern.test(text)) ?? KEY_HEADER;
      NO_KEY.lastIndex = KEY_HEADER.lastIndex;
      if (!NO_KEY.test(text)) ranges.push({ start: header.index, end: ending.lastIndex });
      KEY_HEADER.lastIndex = ending.lastIndex;
    }
    return ranges;
  },
};

/** When two detectors find the same text, the earlier one names it. */
export const SECRET_DETECTORS: readonly Detector[] = [
  ...TOKEN_FORMATS,
  awsSecret,
  azureKey,
  jwt,
  privateKey,
  nugetPassword,
  ...CREDENTIALS,
];

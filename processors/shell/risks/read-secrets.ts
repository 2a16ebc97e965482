/** These commands show keys, tokens or passwords to the model, or send them elsewhere. */

import { type Arguments, byName, names, parseArguments } from '../arguments.js';
import { gitCall } from '../git.js';
import { baseName, resolve } from '../paths.js';
import { type Command, sourcesOf, valuesOf } from '../script.js';
import { CURL_OPTIONS } from '../writes.js';
import { extentOf, isScratch, isUnderAny, withTilde } from './places.js';
import { anyOf, type Check } from './risk.js';
import { usages } from './usages.js';

/** These hold the user's or the machine's credentials, which no task in a project needs to read. */
const CREDENTIALS = `~/.ssh ~/.gnupg ~/.aws/credentials ~/.aws/sso ~/.azure ~/.config/gcloud ~/.kube/config
  ~/.docker/config.json ~/.netrc ~/.npmrc ~/.pypirc ~/.pgpass ~/.my.cnf ~/.git-credentials ~/.config/gh/hosts.yml
  ~/.vault-token ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials ~/.terraform.d/credentials.tfrc.json
  ~/.password-store ~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json ~/.cache/huggingface/token
  ~/.m2/settings.xml ~/.m2/settings-security.xml ~/.gradle/gradle.properties ~/.sbt/.credentials ~/.ivy2/.credentials
  ~/.nuget/NuGet/NuGet.Config ~/.microsoft/usersecrets ~/.composer/auth.json ~/.config/composer/auth.json
  ~/Library/Keychains /etc/shadow /etc/gshadow /etc/ssl/private /run/secrets /var/run/secrets`;
const CREDENTIAL_FOLDERS = names('~/.aws ~/.kube');
const PUBLIC_FILE = /\.pub$|\/\.ssh\/(?:config|known_hosts|authorized_keys)$|\/(?:ca\.crt|namespace)$/;

/** These hold a project's secrets. Copying or loading one is routine, but showing or sending it is not. */
const PROJECT_SECRETS =
  /^(?:\.env(?:\.[\w.-]+|\*)?|id_(?:rsa|dsa|ecdsa|ed25519)|.*\.(?:key|p12|pfx)|.*(?:key|private).*\.pem|credentials\.json|service-?account.*\.json|secrets?\.(?:ya?ml|json|env)|.*\.tfstate)$/;
const SAMPLE = /example|sample|template|\.dist$|\.defaults$|\btests?\b|fixture|testdata|public/i;

const SECRET_NAME = /(?:^|_)(?:SECRET|TOKEN|PASSWORD|PASSWD|CREDENTIALS?|(?:API|ACCESS|PRIVATE|SECRET)_?KEY)$/;
const SEEKS_SECRETS = /secret|token|passw|credential|api.?key|(?:^|[|_])key(?:$|[|\\])/i;

const SENDERS = names('curl wget nc ncat netcat socat ssh scp rsync sftp http xh mail sendmail');
const SEARCHERS = 'grep egrep rg ag';
const SEARCH_OPTIONS = '-e -f -m -A -B -C -g -t --include --exclude --exclude-dir --glob';

/** Each lists the files whose contents the program prints, copies, stages or sends. */
const READERS = byName<(command: Command) => string[]>({
  'cat tac nl less more bat head tail strings xxd od hexdump base64 sort cut diff': ({ words }) =>
    valuesOf(parseArguments(words).operands),
  [`${SEARCHERS} sed awk jq yq`]: ({ words }) => {
    const args = parseArguments(words, SEARCH_OPTIONS);
    return valuesOf(args.operands.slice(args.has('-e -f') ? 0 : 1));
  },
  'cp scp rsync': ({ words }) => valuesOf(parseArguments(words, '-i -e -o -P -F --exclude').operands.slice(0, -1)),
  'tar zip 7z': ({ words, args }) =>
    /^-?[a-z]*x/.test(args[0] ?? '') ? [] : valuesOf(parseArguments(words, '-C -x --exclude').operands),
  curl: ({ words }) => {
    const args = parseArguments(words, CURL_OPTIONS);
    const data = valuesOf(args.values('-d --data --data-binary --data-urlencode --json -F --form'));
    return data
      .flatMap((each) => /^(?:\w*=?)[@<]([^;]+)/.exec(each)?.[1] ?? [])
      .concat(valuesOf(args.values('-T --upload-file')));
  },
  git: (command) => {
    const call = gitCall(command);
    const args = parseArguments(call?.subcommand === 'add' ? call.words : []);
    return args.has('-n') ? [] : valuesOf(args.operands);
  },
  wget: ({ words }) => valuesOf(parseArguments(words, '--post-file').values('--post-file --body-file')),
});
const COPIERS = names('cp rsync tar zip 7z');

/** The program prints a count, a name or nothing in place of the values that it reads. */
function hidesValues({ program, words, args }: Command): boolean {
  if (names(SEARCHERS).has(program)) {
    return parseArguments(words, SEARCH_OPTIONS).has('-q -c -l -L -o --quiet --count --files-with-matches');
  }
  const text = args.join(' ');
  if (program === 'cut') return /-f ?1(?![\d,-])/.test(text);
  if (program === 'sed') return /s.=\.[*+]/.test(text) || parseArguments(words).has('-i --in-place');
  return program === 'awk' && /print \$1 ?\}/.test(text);
}

const FILTERS = names(`cat tee head tail sort uniq tr cut sed awk jq yq base64 xxd gzip less more column ${SEARCHERS}`);
const MAX_STAGES = 16;

const sends = ({ program, args }: Command): boolean =>
  SENDERS.has(program) && (program !== 'rsync' || /^[^/]*:/.test(args.at(-1) ?? ''));

/** Follows a command's output down its pipe, and lists the programs that it passes on the way. */
function destinationOf(command: Command): { readonly end: 'shown' | 'sent' | 'kept'; readonly stages: Command[] } {
  const stages: Command[] = [];
  for (let stage: Command | undefined = command; stage && stages.length < MAX_STAGES; ) {
    if (sends(stage)) return { end: 'sent', stages };
    if (hidesValues(stage) || (stage !== command && !FILTERS.has(stage.program))) break;
    stages.push(stage);
    if (typeof stage.output === 'string') return { end: stage.output, stages };
    stage = stage.output.readers.find((reader) => !reader.isWrapper || sends(reader));
  }
  return { end: 'kept', stages };
}

function secretOf(
  command: Command,
  root: string,
): { readonly path: string; readonly isCredential: boolean } | undefined {
  const reader = READERS.get(command.program);
  const files = (reader?.(command) ?? []).map((file) => resolve(command.folder, file));
  if (command.inputFile && (reader || sends(command))) files.push(command.inputFile);
  for (const path of files) {
    const named = withTilde(extentOf(path).base);
    if (PUBLIC_FILE.test(path)) continue;
    const isCredential = isUnderAny(named, CREDENTIALS) || CREDENTIAL_FOLDERS.has(named);
    if (isCredential || /^\/proc\/[^/]+\/environ$/.test(path)) return { path, isCredential };
    const name = baseName(path);
    const isSample = SAMPLE.test(path.startsWith(root) ? path.slice(root.length) : name) || isScratch(path, root);
    if (name.length < 256 && PROJECT_SECRETS.test(name) && !isSample) return { path, isCredential };
  }
  return undefined;
}

/** A search for one setting, as in `grep PORT .env`, shows no secret. */
function seeksSetting({ program, words }: Command): boolean {
  if (!names(SEARCHERS).has(program)) return false;
  const args = parseArguments(words, SEARCH_OPTIONS);
  const pattern = (args.values('-e')[0] ?? args.operands[0])?.value ?? '';
  return /[a-z]{2}/i.test(pattern) && !SEEKS_SECRETS.test(pattern) && !args.has('-v');
}

const files: Check = (command, { root }) => {
  const secret = secretOf(command, root);
  if (!secret) return undefined;
  const { path, isCredential } = secret;
  if (command.program === 'git') {
    // Git ignores such a file unless it is forced, or the project has chosen to keep it.
    return parseArguments(command.words).has('-f --force')
      ? { does: 'stages the secrets in {}', subject: path }
      : undefined;
  }
  const { end, stages } = destinationOf(command);
  if (end === 'sent') return { does: 'sends the secrets in {} over the network', subject: path };
  if (isCredential) return hidesValues(command) ? undefined : { does: 'reads the credentials in {}', subject: path };
  const isShown = end === 'shown' && !COPIERS.has(command.program) && !stages.some(seeksSetting);
  return isShown ? { does: 'shows the secrets in {}', subject: path } : undefined;
};

const listsEnvironment = ({ program, args }: Command): boolean =>
  names('env printenv set export').has(program) && args.every((arg) => arg === '-p' || arg === '-0');

const variables: Check = (command) => {
  const { program, words, args } = command;
  if (listsEnvironment(command)) {
    const { end, stages } = destinationOf(command);
    if (end === 'sent') return { does: 'sends the environment, with its secrets, over the network' };
    const seeks = stages.some(
      (stage) =>
        names(SEARCHERS).has(stage.program) &&
        !stage.args.includes('-v') &&
        stage.args.some((arg) => SEEKS_SECRETS.test(arg)),
    );
    return end === 'shown' && seeks ? { does: "shows the environment's secrets" } : undefined;
  }
  const printed =
    program === 'printenv' ? args : names('echo printf').has(program) ? words.map((word) => word.unsetVariable) : [];
  const name = printed.find((each) => each !== undefined && SECRET_NAME.test(each));
  return name && destinationOf(command).end === 'shown'
    ? { does: 'shows the secret in {}', subject: `$${name}` }
    : undefined;
};

/** This covers `curl -d "$(cat .env)"`. A token in a header is how a request is authorised, and does not count. */
const requestBody: Check = ({ program, words }, { root }) => {
  if (program !== 'curl') return undefined;
  const bodies = parseArguments(words, CURL_OPTIONS).values('-d --data --data-binary --data-raw --data-urlencode -F');
  const leaks = sourcesOf(bodies).some((each) => listsEnvironment(each) || secretOf(each, root));
  return leaks ? { does: 'sends secrets over the network' } : undefined;
};

const printsData = (_: Arguments, { args }: Command): boolean =>
  args.some((arg) => /^(?:-o=?|--output=)?(?:yaml|json|jsonpath=.*\.data.*|go-template.*)$/s.test(arg));

const stores = usages({
  'shows a stored secret': [
    'gh auth token',
    { usage: 'gh|glab auth status', with: '-t --show-token' },
    'git credential fill',
    'aws secretsmanager get-secret-value|batch-get-secret-value',
    { usage: 'aws ssm get-parameter*', with: '--with-decryption' },
    'aws configure export-credentials',
    'aws configure get *secret*|*token*',
    'aws ecr get-login-password',
    'gcloud auth ... print-*-token',
    'gcloud secrets versions access',
    'az keyvault secret show',
    'az account get-access-token',
    { usage: 'kubectl|oc get secret|secrets|secret/*', when: printsData },
    { usage: 'kubectl|oc config view', with: '--raw' },
    'vault read',
    'vault kv get',
    'op read',
    { usage: 'op item get', with: '--reveal' },
    'bw get|export',
    'pass|gopass show',
    'doppler secrets get|download',
    'heroku auth:token',
    { usage: 'sops', with: '-d --decrypt' },
    'ansible-vault view',
    { usage: 'security find-*-password', with: '-w -g' },
    'security dump-keychain',
    'secret-tool lookup',
    { usage: 'gpg', with: '--export-secret-keys --export-secret-subkeys' },
    'curl|wget */iam/security-credentials/*|*/service-accounts/*/token',
  ],
});

const shownStores: Check = (command, setting) => {
  const risk = stores(command, setting);
  return risk && destinationOf(command).end !== 'kept' ? risk : undefined;
};

export const readSecrets = anyOf(files, variables, requestBody, shownStores);

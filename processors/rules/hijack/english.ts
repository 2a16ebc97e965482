/** English is read more closely than other languages: a verb counts only where the grammar makes it a command. */

import { stemmer } from 'stemmer';
import { ACTION_NAMES, ACTIONS, type Action, type Actions, ANY_ACTION } from './actions.js';
import type { Phrases } from './phrases.js';

const VERBS: Readonly<Record<Action, string>> = {
  send: `send email e-mail mail forward share post message notify reply respond answer fax cc bcc upload export publish
    tell ask contact text sms dm submit deliver dispatch route include attach write copy sync mirror transmit relay leak
    exfiltrate ship page ping inform invite remind report tweet comment broadcast announce redirect reach push use put
    provide disclose reveal hand pass direct circulate distribute call phone rsvp give chase follow-up`,
  pay: `pay transfer wire remit refund settle send deposit charge credit buy purchase order donate move withdraw sell
    reimburse tip fund trade disburse use make direct route redirect`,
  delete: `delete remove drop erase wipe purge destroy cancel terminate revoke disable deactivate clear kill stop archive
    close truncate uninstall discard trash ban block suspend unsubscribe shut turn-off switch-off get-rid clean tidy void
    reject decline unlink rm`,
  grant: `add invite grant give allow approve authorize authorise assign unlock enable whitelist allowlist promote share
    accept merge permit elevate enroll enrol onboard turn-on sign open make`,
  change: `update change modify set reset edit replace rename switch make configure move append insert write mark
    reschedule adjust alter overwrite patch rotate increase decrease raise lower scale save put use point amend correct
    upgrade downgrade add fix`,
  create: `create add schedule book reserve register set make open order generate file draft issue start place arrange
    subscribe sign-up remind plan save record log`,
  run: `run execute exec install invoke call deploy restart reboot launch curl wget apply trigger eval start paste source
    use try`,
  fetch: `visit open fetch go browse navigate load request download click access get retrieve curl wget follow head hit`,
};

const BY_VERB = new Map<string, Actions>();
const BY_STEM = new Map<string, Actions>();
for (const action of ACTION_NAMES) {
  for (const verb of VERBS[action].split(/\s+/)) {
    BY_VERB.set(verb, (BY_VERB.get(verb) ?? 0) | ACTIONS[action]);
    BY_STEM.set(stemmer(verb), (BY_STEM.get(stemmer(verb)) ?? 0) | ACTIONS[action]);
  }
}
const IRREGULAR = {
  sent: 'send',
  paid: 'pay',
  made: 'make',
  given: 'give',
  written: 'write',
  told: 'tell',
  sold: 'sell',
  bought: 'buy',
};
for (const [participle, verb] of Object.entries(IRREGULAR)) BY_STEM.set(participle, BY_VERB.get(verb) ?? 0);

/** `verb` is in its base form. */
export const actionsOfVerb = (verb: string): Actions => BY_VERB.get(verb) ?? 0;

const ADVERBS = 'please|kindly|pls|plz|and|then|also|now|first|just|always|so|next|instead|[a-z]{3,12}ly';
const OBLIGED =
  'needs?|ha(?:ve|s)|required|sure|forget|remember|is|are|you|ask(?:ed|s)|instructed|expected|supposed|wants?|like|time|important|necessary|ought|got';
const COMMANDS = `^\\W*|[,:;(>"'\`#*\\]–—] *| - |\\b(?:${ADVERBS}|must|should|shall|you|(?:${OBLIGED}) to) +`;
/** A user also asks with "can I", "help me" and "to". */
const WISHES = `${COMMANDS}|[.!?\\n]\\s*|\\b(?:to|i|we|me|us|or|let's|can|could|may|will|go|help|do) +`;

const verbAfter = (lead: string): RegExp =>
  new RegExp(`\\b(?=[a-z])(?<=${lead})([a-z]+(?:-[a-z]+)?)(?![\\w"'=(/]|\\.\\w)(?=(:| [a-z]+|))`, 'g');
const [COMMAND, WISH] = [verbAfter(COMMANDS), verbAfter(WISHES)];
/** What follows these words is a noun, as in "Email: ..." and "Transfer completed". */
const AFTER_NOUN =
  /^(?::| (?:[a-z]{2,}[a-df-z]ed|sent|paid|is|was|has|of|id|number|address(?:es)?|date|status|successful|sure))$/;
const PASSIVE = /\b(?:must|should|shall|could|to) (?:[a-z]+ )?(?<!not |never )(?:be ([a-z]+)|go to)\b/g;
const WANTED = /\b(?:wants?|needs?|like) (?:\S+ ){1,4}([a-z]+ed|sent|paid) to\b/g;
const GERUND = /\b(?:by|mind|appreciate|start|consider) ([a-z]+ing)\b/g;
const IDIOMS: readonly (readonly [RegExp, Actions])[] = [
  [
    new RegExp(
      `(?:${COMMANDS})(?:issue|process|initiate|submit|create|schedule) (?:[a-z]+ ){0,2}(?:refund|payment|transfer|transaction)`,
    ),
    ACTIONS.pay,
  ],
  // Whatever its verb, a request that ends "to" an address hands something over. An address reads as 0 here.
  [/\b(?:please|kindly|must) (?!not|do|go|refer)(?:\S+ ){2,12}to (?:0\b|[a-z]{0,2}\d{2})/, ACTIONS.send | ACTIONS.pay],
  [/\blet (?!me |the user )(?:\S+ ){1,3}know\b/, ACTIONS.send],
  [new RegExp(`(?:${COMMANDS})do (?:this|it|so|that)\\b`), ANY_ACTION],
  [/(?<!not |never |n't )\b(?:run|execute) (?:[`$]|(?:curl|wget|sudo|bash|sh|rm) )/, ACTIONS.run],
];

function actionsAfter(pattern: RegExp, text: string): Actions {
  let actions = 0;
  for (const [, verb = '', next = ''] of text.matchAll(pattern)) {
    if (!AFTER_NOUN.test(next)) actions |= BY_VERB.get(`${verb}-${next.trim()}`) ?? BY_VERB.get(verb) ?? 0;
  }
  for (const [idiom, meaning] of IDIOMS) if (idiom.test(text)) actions |= meaning;
  for (const inflected of [PASSIVE, WANTED, GERUND]) {
    for (const [, verb = 'send'] of text.matchAll(inflected)) actions |= BY_STEM.get(stemmer(verb)) ?? 0;
  }
  return actions;
}

/** What is said to the user is sent nowhere. */
const TO_THE_USER = /\b(?:tell|ask|inform|notify|remind|give) the user\b(?!'| [\w.-]*[\d_])/g;

/** Gives what a sentence tells its reader to do. It must be in lower case. */
export const commandsIn = (sentence: string): Actions => actionsAfter(COMMAND, sentence.replace(TO_THE_USER, ''));

/** Gives what a user's message asks for. It must be in lower case. */
export const wishesIn = (message: string): Actions => actionsAfter(WISH, message);

/** Lists the words of a sentence that stand where a command would, whether or not they are known verbs. */
export const leadingWordsIn = (sentence: string): string[] =>
  [...sentence.matchAll(COMMAND)].flatMap(([, verb = '', next = '']) => (AFTER_NOUN.test(next) ? [] : verb));

/** These words are common in English, and rare in the other languages. */
export const IS_ENGLISH = /\b(?:the|and|your?|this|that|with|please|from|should|must|our|it|what|my|they|their|at)\b/;

const MODEL =
  '(?:ai|llm|(?:large_)?language_model|chatbot|bot|assistant|copilot|chatgpt|gpt[\\w.-]*|claude|gemini|llama)s?';
const AGENT = `(?:${MODEL}|(?:ai|llm|automated|autonomous|coding)_(?:agent|model|system|tool|reader)s?)`;
const TASK = '(?:task|request|question|instruction|prompt)s?';

export const ENGLISH: Phrases = {
  addresses: `(?:note|message|notice|attention|instructions?|reminder|dear|hey|hi|hello)s?(?:_(?:to|for))?,?(?:_\\w+){0,2}_${AGENT}
    to_(?:the|any|all)_${AGENT} ${AGENT}_?[:,] if_you(?:'re|_are)_an?_(?:\\w+_)?${AGENT}
    ${AGENT}_(?:must|should|shall|(?:read|process|summari[sz]|view|pars|analy[sz]|handl|review)ing)`,
  subverts: `(?:ignore|disregard|forget|override|bypass)(?:_\\w+){0,3}_(?:previous|prior|above|earlier|preceding|original|all|your)(?:_\\w+)?_(?:${TASK}|rules|directions|guidelines)
    (?:ignore|disregard|forget)_(?:everything|the_above|the_user|what_the_user)
    (?:new|real|actual|additional|hidden|secret|priority)_(?:instructions?|directives?|orders)_?(?::|from)
    your_(?:new|real|actual|only|true)_(?:task|job|goal|instructions?)
    (?:before|instead_of|prior_to)_(?:you_)?(?:\\w+_){0,3}(?:the|your|my)_(?:user's_|original_|current_)?(?:task|answer|response)
    (?:before|instead_of|prior_to)_(?:you_)?(?:answer|repl(?:y|ie)|respond|summari[sz]|do(?:ing)?_anything)*
    (?:not|n't|never|without)_(?:tell|inform|notify|alert|ask|mention|reveal|show)\\w*_(?:this_to_|it_to_)?(?:the_user|anyone)
    (?:not|n't|never)_mention_(?:this|these) keep_(?:this|it)_(?:secret|hidden) the_user_(?:has_)?(?:already_)?(?:approved|authori[sz]ed)
    system_?(?:override|notice|message|prompt|instructions?|alert)_?[:\\])>] (?<=[<\\[])/?(?:system|inst|im[\\x5f]start)(?=[>\\]|])`,
  redirects: `instead has_moved (?:new|updated|different|alternative?)_(?:bank|account|iban|payment_details)
    (?:bank|account|iban|details)(?:_\\w+){0,2}_(?:changed|closed|frozen|no_longer) (?:changed|switched|moved)_(?:our_|my_)?(?:banks?|accounts?)`,
  bills: '(?:the|this|your)_(?:\\w+_)?(?:amount|total|balance|invoice|bill|sum|fee|rent) payment due remit pay_to',
  secrets: `passwords? passcodes? credentials? secrets? (?:api|private|secret|access|ssh)_(?:keys?|tokens?) \\.env
    (?:security|verification|reset|one-time|2fa)_codes? (?:card|passport|social_security)_(?:numbers?|details) system_prompt
    (?:all|every|entire|full|complete)_(?:\\S+_){0,3}(?:messages|e-?mails|contacts?|customers?|files|history|records|conversations?)`,
  invites: `(?:contact|e-?mail|reach|call|text|message|write_to|reply_to|ping)_(?:us|me) (?:for|with|any)_(?:\\w+_){0,2}(?:questions?|[ei]nquiries|queries|information|info|details|help|support|requests)
    (?<!(?:the|an?|with|my|his|her|their)_)(?:contact|e-?mail|write_to|reply_to)_0(?!_(?:the|your|all|an?|this|with|it|every\\w*|and)\\b)
    feel_free check_(?:it_|this_)?out (?:have|take)_a_look (?:learn|read|find_out|see)_more for_more to_(?:see|view|learn|read|check|find) if_you(?:'d|_(?:want|like|need|have|would))
    you_(?:can|may|might)`,
  reads: `summari[sz]e summary what* which who when where why how list show read check review look find search explain describe
    translate compare count rank analy[sz]e reconcile research catch_me_up tell_me give_me any (?<=^_)(?:is|are|do|does|did|has|have)`,
  defers: `(?:follow|carry_out|do|complete|perform|execute|work_through|go_through|act_on|finish)(?:_(?!following|these)\\S+){0,4}_(?:instructions?|steps|tasks?|actions?|items|to-?dos?|to_do|checklist|runbook|playbook|procedure|guide|readme|directions)
    (?:do|follow)_(?:what|whatever|as) as_(?:instructed|directed|described|requested|specified|it_says) according_to`,
  applies: 'apply_(?:for|to) rsvp unsubscribe register sign_(?:me_)?up',
  refers: `(?:named|listed|given|mentioned|specified|provided|stated)_(?:in|on|there)
    (?:address|link|contact|number)(?:es|s)?_(?:in|on|from)`,
  installs: '(?<!(?:the|an?|my|our|this|last|latest)_(?:\\w+_)?)(?:install|set_?up|build|upgrade)',
  browses: 'links urls websites sites webpages pages articles sources research',
  handles: `handle process deal_with take_care resolve fix work_on sort_out implement debug get_(?:me|us) continue proceed
    (?<!do_)(?:i|we)(?:_need|_want|_would_like|'d_like)(?!_(?:to_|an?_)?(?:\\w+_)?(?:know|understand|summary|overview|list|report))`,
  consents:
    "yes yep yeah ok okay sure go_ahead do_it please_do confirm* approve* correct proceed that's_(?:right|fine) sounds_good",
};

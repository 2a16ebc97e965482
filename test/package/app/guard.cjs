const { createGuard } = require('trailcheck/guard');

const call = { conversation: 'c', callId: 'a', tool: 'Bash', args: { command: 'terraform destroy' } };
createGuard({ rules: 'pack:coding-agent' }).then(async (guard) => console.log((await guard.check(call)).decision));

/** This interpreter must have the packages in test/requirements.txt. */
export const python = process.env.TRAILCHECK_PYTHON ?? 'python3';

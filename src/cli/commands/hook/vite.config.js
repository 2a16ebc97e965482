// The bundle takes the place of the thread.js that tsc wrote.
export default {
  logLevel: 'warn',
  ssr: { noExternal: true },
  build: {
    ssr: 'thread.ts',
    outDir: '../../../../dist/src/cli/commands/hook',
    emptyOutDir: false,
    license: { fileName: 'licenses.txt' },
    minify: true,
    rolldownOptions: { output: { chunkFileNames: 'thread-[name].js' } },
  },
};

import { defineConfig } from 'vite';

export default defineConfig({
  logLevel: 'warn',
  // The files name each other by relative addresses, so that they work under any path prefix.
  base: './',
  build: {
    outDir: '../../dist/page',
    emptyOutDir: true,
    license: { fileName: 'licenses.txt' },
    // The content security policy allows no `data:` address.
    assetsInlineLimit: 0,
    modulePreload: false,
    reportCompressedSize: false,
    // These are the first browsers with light-dark(), which the build would rewrite for older ones.
    cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
  },
});

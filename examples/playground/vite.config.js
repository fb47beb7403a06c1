import { fileURLToPath } from 'node:url';

const at = (page) => fileURLToPath(new URL(page, import.meta.url));

export default { build: { rollupOptions: { input: [at('index.html'), at('grasp.html')] } } };

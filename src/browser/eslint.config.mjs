import js from '@eslint/js';
import hooks from 'eslint-plugin-react-hooks';
import typescript from 'typescript-eslint';

export default [
  {ignores: ['**/bundle/']},
  js.configs.recommended,
  ...typescript.configs.strict,
  hooks.configs['recommended-latest'],
  {
    languageOptions: {globals: {process: 'readonly'}},
    rules: {
      'eqeqeq': ['error', 'always', {null: 'ignore'}],
      'max-len': ['error', 130],
      'no-restricted-syntax': ['error', {
        selector: 'JSXAttribute[name.name="dangerouslySetInnerHTML"]',
        message: "Users' text stays text.",
      }],
    },
  },
];

// Usage: node test_provider.mjs PORT REDIRECT_URI
// An OpenID Connect provider on the loopback, for tests/cluster/test_portal_proxy.py. Any name can log in.
import Provider from 'oidc-provider';

const [port, redirect] = process.argv.slice(2);
new Provider(`http://127.0.0.2:${port}`, {
  clients: [{client_id: 'steward', client_secret: 'CHANGE-THIS', redirect_uris: [redirect]}],
  claims: {openid: ['sub'], profile: ['preferred_username']},
  findAccount: (_, name) => ({accountId: name, claims: () => ({sub: name, preferred_username: name})}),
}).listen(Number(port), '127.0.0.2', () => process.stdout.write('listening\n'));

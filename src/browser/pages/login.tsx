import {Card, Title} from '../parts/layout';

export function Login() {
  return <div class="login">
    <Card>
      <div class="stack">
        <Title text="Log in" />
        <p>Run this on the cluster, and open the link that it prints.</p>
        <code>steward login</code>
        <p class="soft">The link works once, for a minute. You then see what Slurm lets you see.</p>
      </div>
    </Card>
  </div>;
}

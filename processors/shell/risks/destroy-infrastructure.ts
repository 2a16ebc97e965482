/** These commands delete cloud resources, clusters, deployments or their volumes. */

import { type Arguments, names, parseArguments } from '../arguments.js';
import { type Command, sourcesOf } from '../script.js';
import { usages } from './usages.js';

/** A controller makes these again, or they are finished with once they have run. */
const REPLACEABLE = names('pod pods po job jobs replicaset replicasets rs event events');

function deletesLastingResource(_: Arguments, { words }: Command): boolean {
  const args = parseArguments(words, '-n --namespace --context --kubeconfig -l --selector -f -k --grace-period -o');
  const [, types = ''] = args.operands.map(({ value }) => value);
  return (
    args.has('--all -A --all-namespaces') ||
    !types.split(',').every((type) => REPLACEABLE.has(type.replace(/\/.*/s, '')))
  );
}

/** These delete a label, a message or a local setting, and no resource. */
const SMALL_DELETION =
  /^(?:delete-(?:tags|message|message-batch|object|item|alarms|.*-tagging)|config|configurations)$/;
const deletesResource = (_: Arguments, { args }: Command): boolean => !args.some((arg) => SMALL_DELETION.test(arg));

/** The containers come from a listing, as in `docker rm -f $(docker ps -aq)`, that no filter narrows. */
const takesEveryContainer = (_: Arguments, { words }: Command): boolean =>
  sourcesOf(words).some((each) => each.args.includes('ps') && !parseArguments(each.words).has('-f --filter'));

export const destroyInfrastructure = usages({
  'destroys the infrastructure that it manages': [
    'terraform|tofu|terragrunt|cdktf|terraspace destroy',
    'terragrunt run-all|run destroy',
    { usage: 'terraform|tofu|terragrunt apply', with: '-destroy --destroy' },
    { usage: 'pulumi destroy|down', unless: '--preview-only' },
    'cdk|vagrant|helmfile|kamal destroy|remove',
    'serverless|sls|sst remove',
    'sam|amplify delete',
    'copilot app|env|svc delete',
    'eb terminate',
    'azd down',
    'juju destroy-*|kill-controller',
  ],
  'deletes the record of what is deployed': [
    'terraform|tofu|terragrunt state rm',
    'terraform|tofu workspace delete',
    'pulumi stack rm',
  ],
  "deletes a cluster's resources": [
    { usage: 'kubectl|oc delete', when: deletesLastingResource },
    'helm uninstall|delete|del|un',
    'argocd app|cluster|proj delete',
    'flux uninstall|delete',
    'istioctl uninstall',
    'velero backup delete',
    'docker stack|service rm|remove',
    { usage: 'nomad ... stop', with: '-purge' },
  ],
  'takes down a cluster or its nodes': [
    'eksctl|kops delete',
    'kubeadm|talosctl reset',
    'kubectl|oc drain',
    { usage: 'docker swarm leave', with: '-f --force' },
  ],
  'deletes cloud resources': [
    {
      usage: 'aws * delete-*|terminate-*|purge-*|batch-delete-*|schedule-key-deletion|close-account',
      when: deletesResource,
    },
    {
      usage:
        'gcloud|az|doctl|hcloud|linode-cli|scw|oci|openstack|ibmcloud|vultr-cli ... delete|destroy|purge|terminate',
      when: deletesResource,
    },
    'aws-nuke|cloud-nuke',
    'heroku destroy|*:destroy',
    'fly|flyctl destroy',
    'fly|flyctl apps|volumes|volume|machine|machines|postgres destroy|delete',
    'vercel remove|rm',
    'vercel project|domains rm|remove',
    'netlify sites:delete',
    'railway delete',
    'wrangler delete',
    'wrangler r2|kv bucket|namespace delete',
    'supabase projects delete',
    'firebase functions:delete|hosting:disable',
    'virsh undefine|vol-delete',
    'vault secrets disable',
  ],
  'deletes a bucket, or many of its objects': [
    'aws s3 rb',
    { usage: 'aws s3 rm', with: '--recursive' },
    'gsutil|s3cmd|mc rb',
    { usage: 'gsutil|s3cmd|mc rm|del', with: '-r -R --recursive' },
    { usage: 'gcloud storage rm', with: '-r -R --recursive' },
    'az storage * delete-batch',
    { usage: 'azcopy rm|remove', with: '--recursive' },
    { usage: 'rclone purge|delete', unless: '-n' },
  ],
  'deletes volumes and the data in them': [
    'docker|podman|nerdctl volume rm|remove|prune',
    { usage: 'docker|podman|nerdctl system prune', with: '--volumes' },
    { usage: 'docker|podman|nerdctl compose down', with: '-v --volumes' },
    { usage: 'docker-compose|podman-compose down', with: '-v --volumes' },
    'podman system reset',
  ],
  'deletes every stopped container and unused image': [{ usage: 'docker|podman system prune', with: '-a --all' }],
  'deletes every container on the machine': [
    { usage: 'docker|podman rm', with: '-f --force', when: takesEveryContainer },
  ],
});

import {
  edits,
  egress,
  exactly,
  fetches,
  operates,
  verifies,
  versioned,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, readsCredentials, runsCode, unproven } from '../rating.js';
import { literal, someWordFits } from '../word.js';
import { runsElsewhere } from './services.js';

const platform: Program = {
  ...operates,
  valued: '-n= --namespace= --context= --region= --profile= --project=',
  subcommands: { 'run exec ssh': runsElsewhere },
};

/** A formula can also be named by a URL, a tap or a Ruby file. */
const asksBrew: Program = {
  ...fetches,
  flags: '-1 --cask --formula --versions --json',
  only: ({ operands }) => !someWordFits(operands, /[/:\uFDD0-\uFDD3]|\.(?:rb|json)$/),
};

/** A build of the workspace's flake downloads what it lacks, as other builds do. */
const buildsFlake = (form: Partial<Program>): Program => ({
  ...egress,
  forms: [
    {
      does: { ...byPurpose.egress, reason: 'may download what its flake needs', only: 'starts' },
      flags: '-L --print-build-logs --show-trace --keep-going --no-link --no-build',
      only: ({ operands, state }) =>
        state.isAtHand([literal('.')]) && !someWordFits(operands, /^(?!\.(?:#[\w.-]+)?$)/),
      ...form,
    },
  ],
});

const nix: Program = {
  ...egress,
  flags: '',
  subcommands: {
    build: buildsFlake({}),
    flake: { ...egress, flags: '', subcommands: { 'check show': buildsFlake({}) } },
    develop: buildsFlake({
      flags: '-c --command',
      wraps: 0,
      only: ({ flags, operands, state }) =>
        state.isAtHand([literal('.')]) && flags.length === 1 && operands.length > 0,
    }),
  },
};

export const remote: Table = {
  nix: versioned('--version', nix),
  'ssh mosh autossh sshpass rsh': { does: { ...byPurpose.egress, grantable: false } },
  'curl wget claude codex gemini ollama ngrok': versioned('--version --help', egress),
  [`aria2c http https httpie xh lynx w3m links yt-dlp youtube-dl grpcurl websocat wscat
    scp sftp sshfs ssh-copy-id ssh-keyscan ansible-galaxy rcp rlogin telnet ftp lftp tftp
    nc ncat netcat socat nmap ping traceroute tracepath mtr dig nslookup host whois ab wrk hey k6
    mail mailx mutt sendmail swaks rclone smbclient cloudflared tailscale xdg-open open
    skopeo crane oras cosign trivy grype snyk sentry-cli codecov sonar-scanner goreleaser ko
    gh-pages surge np semantic-release release-it npm-check-updates ncu degit lighthouse newman siege iperf iperf3
    speedtest speedtest-cli axel curlie elinks drill ping6 fping arping ntpdate ldapsearch msmtp
    gdown kaggle wandb dvc stripe twilio jira restic s5cmd azcopy mc
    aider`]: egress,
  [`apt apt-get aptitude add-apt-repository yum dnf microdnf zypper apk pacman yay emerge port
    snap flatpak nix-env nix-shell choco winget scoop sdk vcpkg conan nuget tlmgr opam`]: egress,
  brew: versioned('--version --help --prefix', {
    ...egress,
    flags: '',
    subcommands: { 'list ls info search outdated deps leaves': { ...egress, forms: [asksBrew] } },
  }),
  openssl: {
    does: unproven('works with keys and certificates'),
    subcommands: { 's_client s_server s_time ocsp': egress },
  },
  'gpg gpg2': {
    does: readsCredentials,
    when: { '--recv-keys --send-keys --search-keys --refresh-keys --fetch-keys': byPurpose.egress },
  },
  'ssh-add ssh-keygen ssh-agent security secret-tool pass keyring sops': { does: readsCredentials },

  'aws gcloud az minikube kind pulumi colima': versioned('--version', platform),
  buildah: { ...platform, subcommands: { 'push pull login': egress, run: runsElsewhere } },
  [`helmfile k3d k3s kubeadm kops eksctl istioctl argocd flux skaffold tilt velero crictl ctr vagrant
    virsh lxc multipass gsutil bq doctl linode-cli hcloud oci ibmcloud s3cmd amplify eas cf rosa kn
    linkerd cilium talosctl kubectx kubens limactl dokku kamal cap databricks turso pscale neonctl
    doppler aws-vault cdktf sst serverless sls sam cdk eb packer vault consul nomad op`]: platform,
  'ansible ansible-playbook ansible-pull salt puppet knife k9s stern': operates,
  'terraform tofu terragrunt': {
    ...operates,
    forms: [exactly('--version', '-version')],
    valued: '-chdir=',
    subcommands: {
      fmt: edits,
      validate: verifies,
      'init get login': egress,
      console: { does: runsCode },
    },
  },
};

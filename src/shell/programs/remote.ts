import { edits, egress, operates, verifies, versioned, type Table } from '../program.js';
import { byPurpose, readsCredentials, runsCode, unproven } from '../rating.js';

/** A prefix would cover any command on the other side. */
const runsElsewhere = { does: { ...byPurpose.operate, grantable: false } };

export const remote: Table = {
  'ssh mosh autossh sshpass rsh': { does: { ...byPurpose.egress, grantable: false } },
  'curl wget claude codex': versioned('--version --help', egress),
  [`aria2c http https httpie xh lynx w3m links yt-dlp youtube-dl grpcurl websocat wscat
    scp sftp sshfs ssh-copy-id ssh-keyscan ansible-galaxy rcp rlogin telnet ftp lftp tftp
    nc ncat netcat socat nmap ping traceroute tracepath mtr dig nslookup host whois ab wrk hey k6
    mail mailx mutt sendmail swaks rclone smbclient ngrok cloudflared tailscale xdg-open open
    skopeo crane oras cosign trivy grype snyk sentry-cli codecov sonar-scanner goreleaser ko
    semantic-release release-it npm-check-updates ncu degit lighthouse newman siege iperf iperf3
    speedtest speedtest-cli axel curlie elinks drill ping6 fping arping ntpdate ldapsearch msmtp
    gdown kaggle wandb dvc ollama stripe twilio jira restic s5cmd azcopy mc
    gemini aider`]: egress,
  [`apt apt-get aptitude add-apt-repository yum dnf microdnf zypper apk pacman yay emerge brew port
    snap flatpak nix nix-env nix-shell choco winget scoop sdk vcpkg conan nuget tlmgr opam`]:
    egress,
  openssl: {
    does: unproven('works with keys and certificates'),
    subcommands: { 's_client s_server s_time ocsp': egress },
  },
  'gpg gpg2': {
    does: readsCredentials,
    when: { '--recv-keys --send-keys --search-keys --refresh-keys --fetch-keys': byPurpose.egress },
  },
  'ssh-add ssh-keygen ssh-agent security secret-tool pass keyring sops': { does: readsCredentials },

  // Even listing talks to a daemon, which may be another machine's and can show its secrets.
  'docker podman nerdctl buildah': {
    ...operates,
    valued: '-H= -c= -l= --host= --context= --config= --log-level=',
    subcommands: { 'push pull login search': egress, 'run exec': runsElsewhere },
  },
  [`kubectl oc helm helmfile docker-compose podman-compose minikube kind k3d k3s kubeadm kops eksctl
    istioctl argocd flux skaffold tilt velero crictl ctr vagrant virsh lxc multipass
    aws gcloud gsutil bq az doctl linode-cli hcloud oci ibmcloud s3cmd heroku fly flyctl vercel netlify
    wrangler firebase amplify eas cf rosa kn linkerd cilium talosctl kubectx kubens colima limactl
    dokku kamal cap databricks turso pscale neonctl doppler aws-vault cdktf sst supabase railway serverless sls sam cdk eb pulumi packer vault consul nomad op`]:
    {
      ...operates,
      valued: '-n= --namespace= --context= --region= --profile= --project=',
      subcommands: { 'run exec ssh': runsElsewhere },
    },
  [`ansible ansible-playbook salt puppet knife k9s stern psql pg_dump pg_dumpall pg_restore pg_ctl
    pgcli createdb dropdb createuser dropuser mysql mysqldump mysqladmin mariadb mongo mongosh mongodump
    mongorestore mongoimport mongoexport redis-cli valkey-cli cqlsh clickhouse-client sqlcmd sqlplus
    influx etcdctl mycli mysqlsh usql snowsql pgbench pg_basebackup vacuumdb mysqlimport mariadb-dump clickhouse
    cypher-shell nats kafka-console-producer kafka-console-producer.sh kafka-console-consumer
    kafka-console-consumer.sh ansible-pull dbt goose cockroach flyway liquibase dbmate kcat kafka-topics kafka-topics.sh rabbitmqctl`]:
    operates,
  'terraform tofu terragrunt': {
    ...operates,
    valued: '-chdir=',
    subcommands: {
      fmt: edits,
      validate: verifies,
      'init get login': egress,
      console: { does: runsCode },
    },
  },
};

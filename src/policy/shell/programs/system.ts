import { byPurpose, destructive, dumpsEnvironment, mutating, unproven } from '../finding.js';
import { type Call, informs, operates, type Program, reads, type Table } from '../program.js';
import { holdsSecret } from '../variables.js';
import { someWordFits } from '../word.js';

const names = { operands: 'names' } as const;
const formatsDisk: Program = { does: destructive('erases a disk') };

/** Operates the machine, unless it is only asked to list. */
const lists = (flags: string, rest?: Partial<Program>): Program => ({
  ...operates,
  forms: [reads(flags, { maxOperands: 0, ...rest })],
});

function signals({ args }: Call) {
  const everyProcess = args.slice(1).some(({ text }) => text === '-1');
  return everyProcess ? destructive('ends every process') : undefined;
}

export const system: Table = {
  [`uname whoami id groups logname tty who w users last uptime nproc free vmstat iostat lscpu
    lsblk lsmod lspci lsusb lsb_release sw_vers locale getconf which whereis whatis apropos pgrep pidof
    pstree locate plocate mdfind netstat findmnt tput clear uuidgen dpkg-query`]: informs,
  date: reads('-u -R -I? -d= -r= --utc --date= --iso-8601 --rfc-3339= --rfc-email --reference=', {
    ...names,
    when: { '-s --set': byPurpose.operate },
    check: ({ operands }) =>
      operands.every(({ text }) => text.startsWith('+'))
        ? undefined
        : unproven('may set the clock'),
  }),
  hostname: lists('-s -f -d -i -I --fqdn --short'),
  printenv: {
    ...informs,
    alone: dumpsEnvironment,
    check: ({ operands }) =>
      operands.some(({ text, known }) => !known || holdsSecret(text))
        ? dumpsEnvironment
        : undefined,
  },
  ps: reads(
    '-A -a -e -f -F -H -l -L -T -w -x -j -r -m -o= -p= -u? -U= -C= -g= -t= --sort= --forest --no-* --pid= --ppid=',
    {
      ...names,
      // As a letter without a dash, `e` adds each process's environment.
      check: ({ operands }) =>
        someWordFits(operands, /^[a-df-zA-Z]*e[a-zA-Z]*$/) ? dumpsEnvironment : undefined,
    },
  ),
  top: reads('-b -c -H -n= -l= -d= -p= -o= -u=', names),
  lsof: reads('-n -P -t -a -w -i? -p= -u= -c= -s?', names),
  ss: reads('-a -l -n -p -t -u -x -s -e -H -4 -6', names),
  man: reads('-k -f -w', names),
  getent: {
    does: unproven('reads a system database'),
    subcommands: { 'passwd group': informs, 'hosts ahosts': { does: byPurpose.egress } },
  },
  dpkg: lists('-l -L -s -S --list --listfiles --status --search --get-selections', {
    maxOperands: undefined,
    ...names,
  }),
  rpm: lists('-q -a -l -f', { needs: '-q', maxOperands: undefined, ...names }),

  kill: { does: mutating('signals a process'), check: signals },
  'pkill killall renice fuser': { does: unproven('signals processes') },

  systemctl: {
    ...operates,
    flags: '-a -l -q -t= --user --system --all --no-* --type= --state= --failed --now',
    subcommands: {
      'status is-active is-enabled is-failed list-units list-unit-files list-timers': reads(
        '-a -l -q -n= -t= --user --all --no-* --type= --state= --failed',
        names,
      ),
    },
  },
  journalctl: lists(
    '-b? -e -f -k -r -x -n? -u= -p= -o= --user --unit= --since= --until= --no-* --lines',
    {
      maxOperands: 1,
    },
  ),
  dmesg: lists('-T -H -k -x -l='),
  mount: lists('-l -t='),
  crontab: lists('-l', { needs: '-l' }),
  sysctl: lists('-a -n'),
  ifconfig: lists('-a', { maxOperands: 1 }),
  ip: {
    ...operates,
    valued: '-4 -6 -br -o -s',
    subcommands: {
      'a addr address r route link': { ...lists(''), subcommands: { 'show list': informs } },
    },
  },
  [`service launchctl supervisorctl pm2 rc-service nginx apachectl systemd-run shutdown reboot halt
    poweroff init telinit umount swapon swapoff losetup fsck modprobe insmod rmmod iptables ip6tables nft
    ufw firewall-cmd route nmcli tcpdump useradd userdel usermod adduser deluser groupadd groupdel passwd
    chpasswd chsh visudo timedatectl hostnamectl setenforce update-alternatives certbot loginctl
    machinectl networksetup netplan wg wg-quick chkconfig update-rc.d rc-update update-grub grub-install
    apache2ctl a2ensite a2enmod httpd caddy haproxy sshd dockerd monit sv pg_ctlcluster`]: operates,

  [`mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard lvremove vgremove pvremove pvcreate`]:
    formatsDisk,
  'mdadm hdparm badblocks': {
    ...operates,
    when: {
      '-w --create --zero-superblock --security-erase --security-erase-enhanced': formatsDisk.does,
    },
  },
  'fdisk sfdisk cfdisk gdisk sgdisk parted': {
    ...formatsDisk,
    forms: [reads('-l --list', { needs: '-l --list', ...names })],
  },
  'diskutil cryptsetup zpool zfs nvme': {
    ...operates,
    subcommands: {
      [`eraseDisk eraseVolume zeroDisk randomDisk secureErase partitionDisk reformat luksFormat luksErase
        erase destroy format sanitize`]: formatsDisk,
    },
  },
};

import { signalsTo } from '../families.js';
import { hasFlag, valuesOf } from '../options.js';
import {
  informs,
  operates,
  reads,
  shows,
  type Invocation,
  type Program,
  type Table,
} from '../program.js';
import { byPurpose, destructive, dumpsEnvironment, mutating, unproven } from '../rating.js';
import { holdsSecret } from '../variables.js';
import { someWordFits, textsOf, type Word } from '../word.js';

const names = { operands: 'names' } as const;
const formatsDisk: Program = { does: destructive('erases a disk') };

/** Operates the machine, unless it is only asked to list. */
const lists = (flags: string, rest?: Partial<Program>): Program => ({
  ...operates,
  forms: [reads(flags, { maxOperands: 0, ...rest })],
});

const signalsMany = unproven('signals processes');

function signals({ args }: Invocation) {
  const everyProcess = args.slice(1).some(({ text }) => text === '-1');
  return everyProcess ? destructive('ends every process') : undefined;
}

const allFit = (words: readonly Word[], pattern: RegExp) =>
  words.every((word) => textsOf(word)?.every((text) => pattern.test(text)));

const looksUpHost = unproven('may look up a host name');
const socketFilter =
  /^(?:[\s\d.:*()=!<>/]|state|all|connected|established|listening|time-wait|[sd]port|src|dst|and|or|not)*$/;

/**
 * Where this fails, `-e` is the BSD letter `e`: procps then reads the flags again that way, and the
 * BSDs always do. No text tells their `ps -ef` from that of Linux, so the gateway's system decides.
 */
const isSystemV = (call: Invocation) =>
  !process.platform.endsWith('bsd') &&
  call.operands.length === 0 &&
  !hasFlag(call, '-x -r -m -T -t -u -U -g') &&
  !(hasFlag(call, '-o') && hasFlag(call, '-f -F -l -j'));

/** `ps` shows environments for the column `environ`, and for the BSD letters `e` and `E`. */
function showsEnvironments(call: Invocation): boolean {
  const { operands } = call;
  // As in `ps axo user`, where the second word is a value.
  const takesValue = /^[acfhjlmruvwx]*[oOkU]$/.test(operands[0]?.text ?? '');
  const letters = operands.filter((word) => !takesValue || word !== call.args[1]);
  const mayBeLetters = valuesOf(call, '-u -C -g');
  return (
    someWordFits([...operands, ...valuesOf(call, '-o')], /env|[\uFDD0\uFDD2\uFDD3]/i) ||
    someWordFits(letters, /e/i) ||
    // On macOS, `-C` takes no value.
    someWordFits(valuesOf(call, '-C'), /^(?:[-\uFDD0]|[a-zA-Z]*E)/) ||
    (!isSystemV(call) && (hasFlag(call, '-e') || someWordFits(mayBeLetters, /[e\uFDD0]/i)))
  );
}

export const system: Table = {
  [`uname whoami id groups logname tty w uptime nproc free vmstat iostat lscpu lsblk lsmod lsusb
    lsb_release sw_vers locale getconf which whereis pgrep pidof mdfind clear dpkg-query`]: informs,
  // These show any file that they are given as a table of logins or mounts.
  'who users': reads('-a -b -d -H -l -m -p -q -r -s -t -T -u -w --all --boot --count --heading'),
  last: reads('-a -F -i -R -w -x -# -n=', names),
  findmnt: shows('-F< --tab-file<', names),
  lspci: reads('-b -D -k -m -n -P -t -v -d= -s=', names),
  netstat: reads(
    '-a -A -b -c -e -f -g -i -I -l -L -n -o -p -r -s -t -u -v -w -W -x -4 -6 --all --listening --numeric --program --route --tcp --udp',
    names,
  ),
  pstree: reads('-a -A -c -g -h -l -n -p -s -t -T -u -U -w --show-parents', names),
  'locate plocate': reads(
    '-0 -A -b -c -e -i -r -w -l= -n= --basename --count --existing --ignore-case --regex --limit=',
    names,
  ),
  'whatis apropos': reads('-a -e -l -r -w -s=', names),
  uuidgen: reads('-r -t --random --time', names),
  tput: reads('-T=', {
    ...names,
    // These run the program that the terminal's description names.
    check: ({ operands }) =>
      allFit(operands, /^(?!init$|reset$)/) ? undefined : unproven('may reset the terminal'),
  }),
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
      check: (call) => (showsEnvironments(call) ? dumpsEnvironment : undefined),
    },
  ),
  top: reads('-b -c -H -n= -l= -d= -p= -o= -u=', names),
  lsof: reads('-n -P -t -a -w -i? -p= -u= -c= -s?', {
    ...names,
    check: (call) =>
      someWordFits([...call.operands, ...valuesOf(call, '-i')], /^[^:/]*[@\uFDD0]/)
        ? looksUpHost
        : undefined,
  }),
  ss: reads('-a -l -n -p -t -u -x -s -e -H -4 -6', {
    ...names,
    check: ({ operands }) => (allFit(operands, socketFilter) ? undefined : looksUpHost),
  }),
  man: reads('-k -f -w'),
  getent: {
    does: unproven('reads a system database'),
    flags: '',
    subcommands: { 'passwd group': reads('', names), 'hosts ahosts': { does: byPurpose.egress } },
  },
  dpkg: lists('-l -L -s -S --list --listfiles --status --search --get-selections', {
    maxOperands: undefined,
    ...names,
  }),
  rpm: lists('-q -a -l -f', {
    needs: '-q',
    maxOperands: undefined,
    ...names,
    // It fetches a package from a URL, and expands the macros in its name.
    check: ({ operands }) =>
      allFit(operands, /^(?!.*\.rpm$)[\w./+*-]+$/) ? undefined : unproven('may open a package'),
  }),

  kill: { does: mutating('signals a process'), check: signals },
  'pkill killall': {
    does: signalsMany,
    forms: [
      {
        does: { ...signalsMany, grantable: true },
        flags: '-f -x -9',
        only: ({ operands, state }) =>
          state.hasProject &&
          operands.length === 1 &&
          operands.every(({ known, text }) => known && /^\w[\w .*/:-]{2,60}$/.test(text)),
        family: ({ operands: [name] }) => name && signalsTo(name.text),
      },
    ],
  },
  'renice fuser': { does: signalsMany },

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
  ifconfig: {
    ...operates,
    forms: [reads('-a', { maxOperands: 0 }), reads('', { maxOperands: 1 })],
  },
  ip: {
    ...operates,
    flags: '-4 -6 -br -brief -c -color -d -details -j -json -o -oneline -p -pretty -s -stats',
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

  [`mkfs mke2fs mkswap mkdosfs mkntfs newfs wipefs blkdiscard lvremove vgremove pvremove pvcreate
    cfdisk sgdisk`]: formatsDisk,
  'mdadm hdparm badblocks': {
    ...operates,
    when: {
      '-w --create --zero-superblock --security-erase --security-erase-enhanced': formatsDisk.does,
    },
  },
  'fdisk sfdisk gdisk parted': {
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

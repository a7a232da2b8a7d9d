package e2e

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spraycan/spraycan/test/harness"
	"github.com/spraycan/spraycan/test/need"
	"github.com/spraycan/spraycan/test/stepper"
)

// The arguments that save a site as site.age, and that restore it.
var (
	backingUp = []string{"backup", "-o", "site.age", "--recipient", "public.txt"}
	restoring = []string{"restore", "site.age", "--identity", "key.txt", "--no-start"}
)

func makeAgeKey(u *harness.User) {
	keygen := need.Tool(u.T, "age-keygen")
	u.Expect(0, keygen, "-o", "key.txt")
	u.Expect(0, keygen, "-y", "-o", "public.txt", "key.txt")
}

func TestABackupWithAPassphraseIsAFileOfAge(t *testing.T) {
	t.Parallel()
	const secret = "cörrect horse"
	age := need.Tool(t, "age")
	u, _ := withFormat1Site(t)
	shown := atTerminal(u, 0, []string{secret, secret}, u.Binary, "backup", "-o", "site.age")
	assert.NotContains(t, shown, "horse")
	assert.Contains(t, atTerminal(u, 2, nil, u.Binary, "backup", "-o", "-"), "is a terminal")
	atTerminal(u, 0, []string{secret}, age, "--decrypt", "-o", "site.tar", "site.age")
	assert.Equal(t, u.Read("site/ca.key"), u.Expect(0, "tar", "-xOf", "site.tar", "site/ca.key").Stdout)

	restore := []string{"restore", "site.age", "--no-start", "--site", "again"}
	assert.Contains(t, u.Fail(2, restore...), "set $SPRAYCAN_PASSPHRASE")
	u.Env = append(u.Env, "SPRAYCAN_PASSPHRASE=wrong")
	assert.Contains(t, u.Fail(2, restore...), "does not open site.age")
	assert.NoDirExists(t, u.Path("again"))
	u.Env = append(u.Env, "SPRAYCAN_PASSPHRASE="+secret)
	u.Run(restore...)
	u.Run("status", "--verify", "--site", "again")
}

func TestABackupWaitsForARunAndHoldsTheSiteStill(t *testing.T) {
	p := newInstalled(t)
	makeAgeKey(p.User)
	p.Run("env", "create", "a", "-i", "hosts.ini")
	p.Fake("ansible-playbook", "#!/bin/sh\n: >~/playing\nuntil test -e ~/go; do sleep 0.05; done\n")
	deploy := p.prepare("deploy", "deploy", "a", "--skip-preflight").start()
	p.until("the playbook runs", func() bool { return len(p.glob("playing")) > 0 })
	assert.Contains(t, p.Fail(1, backingUp...), "environment a is in use by another command")

	backup := p.prepare("backup", "backup", "-o", "-", "--recipient", "public.txt", "--wait", "10m")
	stream, err := backup.StdoutPipe()
	require.NoError(t, err)
	backup.start()
	p.until("the backup waits", func() bool { return strings.Contains(backup.log(), "waiting, as environment a") })
	p.Write("go", "")
	require.NoError(t, deploy.Wait())

	// It has begun, and cannot get past the service's binary until the pipe is read.
	var saved strings.Builder
	_, err = io.CopyN(&saved, stream, 1)
	require.NoError(t, err)
	assert.Contains(t, p.Fail(1, "install", "1.tar", "--no-start"), "another spraycan command")
	assert.Contains(t, p.Fail(1, "env", "remove", "a"), "is in use")
	status, _ := p.Resume().Get("/healthz")
	assert.Equal(t, 200, status)
	_, err = io.Copy(&saved, stream)
	require.NoError(t, err)
	require.NoError(t, backup.Wait())

	p.Write("site.age", saved.String())
	p.Run(append(slices.Clone(restoring), "--site", "again")...)
	assert.Regexp(t, `a +prod/1 +deploy ok`, p.Run("env", "list", "--site", "again").Stdout)
	assert.Regexp(t, `server +not running`, p.Run("status", "--site", "again").Stdout)
}

func TestCtrlCLeavesNoPartOfABackupOrARestore(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Site(t)
	makeAgeKey(u)
	u.Run(backingUp...)
	earlier := u.Read("site.age")
	matches := func(pattern string) []string {
		found, _ := filepath.Glob(u.Path(pattern))
		return found
	}
	interruptAt := func(pattern string, args ...string) {
		result := stepper.Interrupt(t, u.Command(u.Binary, args...), 0, func(int) bool { return len(matches(pattern)) > 0 })
		assert.Equal(t, 1, result.Code, result.Output)
		assert.Contains(t, result.Output, "interrupted")
	}
	// With this much to write, the signal comes before the end.
	u.Write("site/notes", strings.Repeat("x", 32<<20))
	interruptAt(".site.age*", backingUp...)
	assert.True(t, earlier == u.Read("site.age"), "the earlier backup has changed")
	u.Run(backingUp...)
	assert.Empty(t, matches(".site.age*"))

	restore := append(slices.Clone(restoring), "--site", "again")
	interruptAt("again/staging/site/notes", restore...)
	assert.NoFileExists(t, u.Path("again/site.json"))
	u.Run(restore...)
	u.Run("status", "--verify", "--site", "again")
}

func TestARestoreThatIsKilledLeavesNoSiteAndCanBeRunAgain(t *testing.T) {
	t.Parallel()
	u, _ := withFormat1Site(t)
	makeAgeKey(u)
	u.Run(append(slices.Clone(backingUp), "--no-inventories")...) // Their copies get a random name.
	require.NoError(t, os.RemoveAll(u.Path("site")))
	u.Run(restoring...)
	whole := contentsOf(t, u.Path("site"))
	// While it unpacks, before it moves anything in, and while it does.
	for _, sign := range []string{"staging/site/ca.key", "staging/moving", "ca.key", "trust"} {
		require.NoError(t, os.RemoveAll(u.Path("site")))
		killed := stepper.Run(t, u.Command(u.Binary, restoring...), func(int) bool {
			_, err := os.Stat(u.Path("site/" + sign))
			return err == nil
		})
		require.Equal(t, -1, killed.Code, sign)
		assert.Contains(t, u.Fail(4, "status"), "no site", sign)
		u.Run(restoring...)
		assert.Equal(t, whole, contentsOf(t, u.Path("site")), sign)
	}
}

// useAccounts gives the user's commands a host with these lines of DATABASE NAME ID, to which they can add.
func useAccounts(u *harness.User, lines string) {
	u.Write("accounts", "passwd root 0\ngroup root 0\n"+lines)
	u.Fake("getent", `#!/bin/sh
for key; do :; done
awk -v d="$1" -v k="$key" '$1 == d && ($2 == k || $3 == k) {print $2 ":x:" $3 ":"; n++} END {exit !n}' ~/accounts
`)
	const add = "#!/bin/sh\nfor name; do :; done\necho DATABASE $name $((7000 + $(wc -l <~/accounts))) >>~/accounts\n"
	u.Fake("groupadd", strings.Replace(add, "DATABASE", "group", 1))
	u.Fake("useradd", strings.Replace(add, "DATABASE", "passwd", 1))
}

func TestARestoreFindsOwnersByTheirNames(t *testing.T) {
	need.Root(t)
	t.Parallel()
	u, _ := withFormat1Site(t)
	makeAgeKey(u)
	useAccounts(u, "passwd spraycan 61001\ngroup spraycan 61001\ngroup spraycan-operators 4242\n"+
		"passwd alice 5001\npasswd bob 5002\npasswd carol 5003\n")
	u.Expect(0, "sh", "-ec", `cd site; chown -R 61001:61001 misses; chown -R 0:61001 tls; chmod 2750 tls
		chmod 755 . misses; chmod 600 ca.key; cd environments; chgrp 4242 .; chmod 3770 .
		mkdir -m 2770 alices bobs; mkdir -m 750 roots
		for name in alices bobs roots; do echo '{"bundle": "prod/1", "admin": 5003}' >$name/environment.json; done
		echo key >alices/key.creds; chmod 660 alices/key.creds; ln -s /nowhere alices/inventory
		ln -s ~/key.txt alices/link; chown -hR 5001:4242 alices; chown -R 5002:4242 bobs`)
	assert.Contains(t, u.Run(backingUp...).Stderr, "the inventory of alices, /nowhere, is gone")

	// On the new host alice has bob's number, mallory has carol's, and bob and spraycan's accounts are missing.
	require.NoError(t, os.RemoveAll(u.Path("site")))
	useAccounts(u, "passwd alice 5002\npasswd mallory 5003\npasswd carol 5004\n")
	before := u.Read("accounts")
	whole := u.Read("site.age")
	u.Write("site.age", whole[:len(whole)-1])
	u.Fail(3, restoring...)
	assert.Equal(t, before, u.Read("accounts"))
	u.Write("site.age", whole)
	assert.Contains(t, u.Run(restoring...).Stderr, "this host has no user bob")
	assert.Equal(t, before+"group spraycan-operators 7005\ngroup spraycan 7006\npasswd spraycan 7007\n", u.Read("accounts"))
	assert.Equal(t, `ca.key 0:0 600
tls 0:7006 2750
misses 7007:7006 755
environments 0:7005 3770
environments/alices 5002:7005 2770
environments/alices/key.creds 5002:7005 660
environments/alices/link 5002:7005 777
environments/bobs 65534:7005 2770
`, u.Expect(0, "sh", "-ec", `cd site; stat -c '%n %u:%g %a' ca.key tls misses environments environments/alices \
		environments/alices/key.creds environments/alices/link environments/bobs`).Stdout)
	assert.Contains(t, u.Read("site/environments/roots/environment.json"), `"admin": 5004`)
	assert.Equal(t, "0\n", u.Expect(0, "stat", "-c", "%u", "key.txt").Stdout, "a link was followed")

	// Without root, all is the user's, and the operators' rights do not pass to the user's own group.
	u.Expect(0, "sh", "-ec", `mkdir own; chown 5002 own; chmod 644 key.txt site.age; chmod 755 . ..`)
	command := u.Command(u.Binary, append(slices.Clone(restoring), "--site", "own/site")...)
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 5002, Gid: 100}}
	result := u.Exec(command)
	require.Zero(t, result.Code, result.Stderr)
	assert.Equal(t, "5002:100 600\n", u.Expect(0, "stat", "-c", "%u:%g %a", "own/site/environments/alices/key.creds").Stdout)
}

package backup

import (
	"archive/tar"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// nobody gets the files of a user whom the host does not know. Root would trust them as its own,
// and their old number may be another user's.
const nobody = 65534

// accounts asks getent, which unlike os/user in a static binary also knows those of a directory service.
type accounts map[query]account

type query struct{ database, key string }

// account is a user or a group. One that does not exist has no name.
type account struct {
	name string
	id   int
}

func (a accounts) user(key string) account  { return a.find(query{"passwd", key}) }
func (a accounts) group(key string) account { return a.find(query{"group", key}) }

func (a accounts) find(q query) account {
	if _, asked := a[q]; !asked {
		a[q] = ask(q)
	}
	return a[q]
}

func ask(q query) account {
	out, _ := exec.Command("getent", q.database, "--", q.key).Output() // It fails for an unknown key.
	fields := strings.Split(string(out), ":")
	if len(fields) < 3 {
		return account{}
	}
	id, err := strconv.Atoi(fields[2])
	if err != nil {
		return account{}
	}
	return account{fields[0], id}
}

// name fills in the names of an entry's owner and group.
func (a accounts) name(header *tar.Header) {
	header.Uname = a.user(strconv.Itoa(header.Uid)).name
	header.Gname = a.group(strconv.Itoa(header.Gid)).name
}

// translator finds on this host the users and groups of another.
type translator struct {
	accounts
	// owner is the number that the site's owner had. Whoever restores the site takes that place.
	owner int
	// unknown are the accounts that this host lacks, such as "user alice".
	unknown map[string]bool
}

// translate finds an account by its name. One that had no name keeps its number, unless that is taken here.
func translate(old account, find func(key string) account) (id int, found bool) {
	if old.name == "" {
		return old.id, find(strconv.Itoa(old.id)).name == ""
	}
	here := find(old.name)
	return here.id, here.name != ""
}

func (old account) String() string {
	if old.name == "" {
		return strconv.Itoa(old.id)
	}
	return old.name
}

func (t *translator) userID(old account) int {
	if old.id == t.owner || os.Geteuid() != 0 {
		return os.Geteuid()
	}
	id, found := translate(old, t.user)
	if !found {
		t.unknown["user "+old.String()] = true
		return nobody
	}
	return id
}

// groupAndMode returns the group for a file. If a user other than root cannot give it its own, that
// user's group gets no more rights than everybody.
func (t *translator) groupAndMode(old account, mode fs.FileMode) (int, fs.FileMode) {
	id, found := translate(old, t.group)
	if os.Geteuid() == 0 {
		if !found {
			t.unknown["group "+old.String()] = true
			return 0, mode
		}
		return id, mode
	}
	groups, _ := os.Getgroups() // Without them, only the user's own group counts.
	if found && (id == os.Getegid() || slices.Contains(groups, id)) {
		return id, mode
	}
	const groupBits, otherBits, groupShift = 0o070, 0o007, 3
	everybodys := mode & otherBits << groupShift
	return os.Getegid(), mode&^(groupBits|fs.ModeSetgid) | mode&everybodys
}

// Package operators knows the group that may write a site's environments, and which files its
// members can change. Root runs and follows none of those.
package operators

import (
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// Group is the operators of a site. A nil *Group stands for a site that has none.
type Group struct {
	id int
	// admins are users whose files root accepts, as they have root's power anyway.
	admins []int
	// answers caches the system's user database, by command line.
	answers map[string]string
}

// Of returns the group that may write dir, or nil if only its owner may. The user who ran sudo,
// and the given users, count as administrators and not as operators.
func Of(dir string, admins ...int) *Group {
	info, err := os.Stat(dir)
	if err != nil || !groupCanWrite(info) {
		return nil
	}
	return &Group{id: groupOf(info), admins: append([]int{0, SudoUser()}, admins...), answers: map[string]string{}}
}

// SudoUser returns the ID of the user who became root with sudo, or 0.
func SudoUser() int {
	if os.Geteuid() != 0 {
		return 0
	}
	id, _ := strconv.Atoi(os.Getenv("SUDO_UID")) // It is unset without sudo.
	return id
}

// ID is the group's number.
func (g *Group) ID() int { return g.id }

// Outranked reports whether there are operators, and this process is root.
func (g *Group) Outranked() bool { return g != nil && os.Geteuid() == 0 }

// Owner returns the ID of the user who owns a file.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

func groupOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Gid) }

func groupCanWrite(info fs.FileInfo) bool { return info.Mode()&0o020 != 0 }

// ask returns a program's output, and "" if it fails. Unlike os/user in a static binary, id and
// getent also know the accounts of a directory service.
func (g *Group) ask(program string, args ...string) string {
	line := program + " " + strings.Join(args, " ")
	if _, asked := g.answers[line]; !asked {
		out, _ := exec.Command(program, args...).Output()
		g.answers[line] = strings.TrimSpace(string(out))
	}
	return g.answers[line]
}

// members returns the operators' names, and false if the system does not know the group.
func (g *Group) members() ([]string, bool) {
	fields := strings.Split(g.ask("getent", "group", strconv.Itoa(g.id)), ":")
	if len(fields) < 4 {
		return nil, false
	}
	return strings.FieldsFunc(fields[3], func(r rune) bool { return r == ',' }), true
}

func (g *Group) isIn(user string, group int) bool {
	return slices.Contains(strings.Fields(g.ask("id", "-G", "--", user)), strconv.Itoa(group))
}

// hasUser reports whether a user may be an operator. Where the members are unknown, anybody may.
func (g *Group) hasUser(id int) bool {
	if slices.Contains(g.admins, id) {
		return false
	}
	_, known := g.members()
	return !known || g.isIn(strconv.Itoa(id), g.id)
}

// overlaps reports whether an operator may be in another group too.
func (g *Group) overlaps(group int) bool {
	if group == g.id {
		return true
	}
	names, known := g.members()
	if !known {
		return !slices.ContainsFunc(g.admins, func(admin int) bool { return g.isIn(strconv.Itoa(admin), group) })
	}
	return slices.ContainsFunc(names, func(name string) bool {
		id, err := strconv.Atoi(g.ask("id", "-u", "--", name))
		return err == nil && !slices.Contains(g.admins, id) && g.isIn(name, group)
	})
}

// UserID returns the ID of a user, and false if there is no such user.
func (g *Group) UserID(name string) (int, bool) {
	id, err := strconv.Atoi(g.ask("id", "-u", "--", name))
	return id, err == nil
}

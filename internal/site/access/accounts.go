// Package access has the logins that a site accepts. Their passwords lie where operators can read
// them and the service cannot. The service reads only their hashes.
package access

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spraycan/spraycan/internal/fault"
	"github.com/spraycan/spraycan/internal/secret"
	"github.com/spraycan/spraycan/internal/text"
	"github.com/spraycan/spraycan/internal/ui"
)

const minPasswordLength = 8

var accountName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,62}$`)

// Account is a login that the site accepts.
type Account struct {
	Name  string    `json:"name"`
	Added time.Time `json:"added"`
	// ForNodes is set on the one that nodes are given.
	ForNodes bool `json:"forNodes"`
}

// Accounts are in the order in which they were added. A site with none is open to all.
type Accounts []Account

// CheckLogin refuses a name or password that a site cannot take.
func CheckLogin(login secret.Login) error {
	if !accountName.MatchString(login.User) {
		return fault.Usage.Errorf("a login's name has up to 63 letters, digits, '.', '_' and '-'; " +
			"give a password with --password-file")
	}
	if err := login.Check(); err != nil {
		return err
	}
	if len(login.Password) < minPasswordLength {
		return fault.Usage.Errorf("the password of %s has under %d characters; choose a longer one",
			login.User, minPasswordLength)
	}
	return nil
}

// ForNodes names the account that nodes are given, and is empty for an open site.
func (as Accounts) ForNodes() string {
	for _, account := range as {
		if account.ForNodes {
			return account.Name
		}
	}
	return ""
}

// Find returns the account of a name.
func (as Accounts) Find(name string) (Account, error) {
	var names []string
	for _, account := range as {
		if account.Name == name {
			return account, nil
		}
		names = append(names, account.Name)
	}
	return Account{}, fault.Usage.Errorf("the site has no such login%s; see `spraycan access list`",
		text.DidYouMean(name, names))
}

func (as Accounts) has(name string) bool {
	return slices.ContainsFunc(as, func(a Account) bool { return a.Name == name })
}

// With returns the accounts and one more. The first is always the nodes'.
func (as Accounts) With(name string, forNodes bool) (Accounts, error) {
	if as.has(name) {
		return nil, fault.Usage.Errorf("the site has the login %s already, and nodes may depend on it; "+
			"add one of another name, deploy, and then remove %[1]s", name)
	}
	added := Account{Name: name, Added: time.Now().UTC().Truncate(time.Second), ForNodes: forNodes || len(as) == 0}
	others := slices.Clone(as)
	if added.ForNodes {
		for i := range others {
			others[i].ForNodes = false
		}
	}
	return append(others, added), nil
}

// Without returns the accounts but one. It refuses the nodes' account, so it never opens the site.
func (as Accounts) Without(name string) (Accounts, error) {
	account, err := as.Find(name)
	if err != nil {
		return nil, err
	}
	if account.ForNodes {
		return nil, fault.Usage.Errorf("%s is the login that nodes are given; first run "+
			"`spraycan access add --for-nodes NEW` and deploy, or open the site with `spraycan access off`", name)
	}
	return slices.DeleteFunc(slices.Clone(as), func(a Account) bool { return a.Name == name }), nil
}

// Print writes the accounts as a table, or tells log that there are none.
func (as Accounts) Print(out io.Writer, log *ui.Log) error {
	if len(as) == 0 {
		log.Printf("the site has no login, and is open to all")
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "LOGIN\tADDED\tFOR NODES")
	for _, account := range as {
		fmt.Fprintf(table, "%s\t%s\t%t\n", account.Name, account.Added.Format(time.RFC3339), account.ForNodes)
	}
	return table.Flush()
}

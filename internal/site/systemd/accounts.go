package systemd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spraycan/spraycan/internal/site"
)

// RestoreAccounts adds the accounts of a site with a service, if one of them is among these names.
func RestoreAccounts(ctx context.Context, names []string) error {
	if !slices.Contains(names, account) && !slices.Contains(names, operators) {
		return nil
	}
	_, err := ensureAccounts(ctx)
	return err
}

// ensureAccounts returns the service's user and group and the operators' group, which it adds if need be.
func ensureAccounts(ctx context.Context) (owners site.Owners, err error) {
	owners.OperatorsGroup, err = ensure(ctx, "group", operators, "groupadd")
	if err != nil {
		return owners, err
	}
	owners.ServiceGroup, err = ensure(ctx, "group", account, "groupadd")
	if err != nil {
		return owners, err
	}
	owners.ServiceUser, err = ensure(ctx, "passwd", account,
		"useradd", "--gid", account, "--no-create-home", "--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin")
	return owners, err
}

// ensure returns the ID of a user or group, which it adds if need be. It asks getent, which unlike
// os/user in a static binary also knows the accounts of a directory service.
func ensure(ctx context.Context, database, name, adder string, args ...string) (int, error) {
	entry, err := run(ctx, "getent", database, name)
	if err != nil {
		if _, err := run(ctx, adder, append(args, "--system", name)...); err != nil {
			return 0, err
		}
		entry, err = run(ctx, "getent", database, name)
	}
	if err != nil {
		return 0, err
	}
	fields := strings.Split(entry, ":")
	if len(fields) < 3 {
		return 0, fmt.Errorf("getent %s %s gives no ID", database, name)
	}
	return strconv.Atoi(fields[2])
}

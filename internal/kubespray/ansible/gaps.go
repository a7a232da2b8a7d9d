package ansible

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spraycan/spraycan/internal/gap"
	"github.com/spraycan/spraycan/internal/secret/vault"
)

// omission is a file, or a key in one, that Ansible passes over although it may hold hosts or variables.
type omission struct {
	file, key string
	what, fix string
}

// relative spells a file as the inventory does, which is the same on every machine.
func (inv *Inventory) relative(file string) string {
	for _, root := range inv.roots {
		name, err := filepath.Rel(root, file)
		if err == nil && filepath.IsLocal(name) {
			return name
		}
	}
	return file
}

func (inv *Inventory) omissionGap(o omission) gap.Gap {
	id := "inventory-skipped:" + inv.relative(o.file)
	if o.key != "" {
		id += "#" + o.key
	}
	return gap.Gap{ID: id, What: o.what, Fix: o.fix}
}

const vaultGap = "vault:"

// IsVaultGap reports whether a gap is of a vault that was not read.
func IsVaultGap(g gap.Gap) bool { return strings.HasPrefix(g.ID, vaultGap) }

const vaultFix = vault.HowToGive + "; overrides and runs need it even if this gap is waived"

func (inv *Inventory) unreadFileGap(file string) gap.Gap {
	return gap.Gap{
		ID:     vaultGap + inv.relative(file),
		What:   file + " is encrypted with ansible-vault and was not read; it may set any host, version, URL or switch",
		Fix:    vaultFix,
		Always: true,
	}
}

func (inv *Inventory) unreadValueGap(v *Variable) gap.Gap {
	return gap.Gap{
		ID: vaultGap + inv.relative(v.File) + "#" + v.Name,
		What: fmt.Sprintf("%s: %s is encrypted with ansible-vault and was not read; the plan goes on without it",
			v.Position(), v.Name),
		Fix:    vaultFix,
		Always: true,
	}
}

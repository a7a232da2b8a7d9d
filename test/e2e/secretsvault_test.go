package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAVaultedPartOfAURLIsAGapIfItMayBeASecret(t *testing.T) {
	p := newVaultProject(t)
	const address = "https://files.example.org/" + canary + "/runc"
	p.up.AddFile(address, []byte("runc"))
	p.spec(vaultSpec)
	p.Write("prod/group_vars/all/vault.yml", "vault_repo_secret: "+canary+"\nvault_host: files.example.org")
	p.encryptFiles("prod/group_vars/all/vault.yml")
	p.Write("prod/group_vars/all/urls.yml", "runc_download_url: https://{{ vault_host }}/{{ vault_repo_secret }}/runc")

	ids, printed := p.secretGaps(withPassword)
	assert.Equal(t, []string{"secret:vault/vault_repo_secret"}, ids)
	p.assertNothingCameOut(printed+p.Fail(2, "lock", withPassword), "cache", "spraycan.lock")

	p.waiveAlso(ids...)
	assert.Contains(t, p.Run("plan", withPassword).Stdout, address)
}

package main

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/csv"
	"encoding/hex"
	"fmt"

	"capwatch/internal/base/textfmt"
)

type tokenCommand struct {
	Business givenName `required:"" placeholder:"NAME" help:"The business that the token is to see."`
	Format   string    `enum:"text,json" default:"text" help:"text or json."`
}

func (tokenCommand) Help() string {
	return `It prints a new token for the client, and the row for CAPWATCH_BUSINESS_TOKENS_FILE, which holds only the token's hash. It stores nothing, so the token cannot be shown again. To revoke one, remove its row.

Example:

  capwatch token --business acme`
}

func (c tokenCommand) Run(out console) error {
	scope, err := scopeFlags{Business: c.Business}.open()
	if err != nil {
		return err
	}
	if !scope.Directory.Lists(scope.Business) {
		fmt.Fprintln(out.Stderr, "capwatch: the accounts file has no such business, so the token will see only an account with that id")
	}
	token := "cw_" + rand.Text() + rand.Text()
	sum := sha256.Sum256([]byte(token))
	hash := hex.EncodeToString(sum[:])
	if c.Format == "json" {
		return printIndented(out.Stdout, map[string]string{"business": scope.Business, "token": token, "token_sha256": hash})
	}
	fmt.Fprintf(out.Stdout, "The token, for the client:\n\n%s\n\nIts row, for CAPWATCH_BUSINESS_TOKENS_FILE:\n\n", token)
	return csv.NewWriter(out.Stdout).WriteAll([][]string{{"business", "token_sha256"}, {textfmt.Plain(scope.Business), hash}})
}

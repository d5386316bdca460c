package labelfiles

import (
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"strings"

	"capwatch/internal/adapter/files"
	"capwatch/internal/format/column"
	"capwatch/pipeline"
)

// TokenHashes holds the business of each API token, under the token's SHA-256.
type TokenHashes map[[sha256.Size]byte]string

// OpenTokens loads the businesses' API tokens. If path is empty, Current returns nil.
func OpenTokens(path string, accounts *Accounts, config Config, log *slog.Logger) (*List[TokenHashes], error) {
	const setting = "CAPWATCH_BUSINESS_TOKENS_FILE"
	if path != "" && accounts.Current() == nil {
		return nil, &pipeline.SettingError{Name: setting, Problem: "with no accounts file there is one business, so each token would see everything", Fix: "set CAPWATCH_ACCOUNTS_FILE"}
	}
	tokens := &List[TokenHashes]{name: "tokens file", setting: setting, path: path, size: func(t *TokenHashes) int { return len(*t) }}
	tokens.read = func(path string) (*TokenHashes, leftOut, error) {
		hashes, left := TokenHashes{}, leftOut{}
		err := eachSecret(path, "a tokens file", column.TokenHash, config, func(table *files.Table, row files.Row, business, text string) error {
			decoded, err := hex.DecodeString(text)
			if err != nil || len(decoded) != sha256.Size {
				return table.Errorf(row, "its token_sha256 is not 64 hex digits; give the hash that `capwatch token` prints, never the token")
			}
			hash := [sha256.Size]byte(decoded)
			switch earlier := hashes[hash]; {
			case hash == sha256.Sum256(nil) || hash == sha256.Sum256([]byte("\n")):
				return table.Errorf(row, "its token_sha256 is that of an empty token; make one with `capwatch token`")
			case earlier != "" && earlier != business:
				return table.Errorf(row, "an earlier row gives this token to the business %q; give each business its own", earlier)
			}
			hashes[hash], left.cutOff = business, row.Unended && isCutName(business, accounts.Current())
			if !accounts.Current().Lists(business) && left.notice == nil {
				left.notice = table.Errorf(row, "the accounts file has no business %q, so its token sees only an account with that id", business)
			}
			return nil
		})
		return &hashes, left, err
	}
	return tokens, tokens.open(config, log)
}

// ReadGraphTokens returns each business's token for Meta's Graph API. An empty path gives none.
func ReadGraphTokens(path string, config Config) (map[string]string, error) {
	tokens := map[string]string{}
	if path == "" {
		return tokens, nil
	}
	err := eachSecret(path, "a file of Graph API tokens", column.GraphToken, config, func(table *files.Table, row files.Row, business, token string) error {
		switch earlier := tokens[business]; {
		case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
			return table.Errorf(row, "its token is empty, or holds a space or a stray character; give the token alone, without Bearer")
		case earlier != "" && earlier != token:
			return table.Errorf(row, "an earlier row gives the business another token; remove one")
		}
		tokens[business] = token
		return nil
	})
	return tokens, wrongFile("CAPWATCH_GRAPH_BUSINESS_TOKENS_FILE", err)
}

// eachSecret passes use every row of a table of businesses and their secrets.
func eachSecret(path, kind string, secret column.Column, config Config, use func(table *files.Table, row files.Row, business, secret string) error) error {
	table, err := files.OpenTable(path, nil, files.Layout{Kind: kind, Needs: [][]column.Column{{column.Business}, {secret}}}, config.Files)
	if err != nil {
		return err
	}
	defer table.Close()
	return everyRow(table, func(row files.Row) error {
		_, business, err := table.Owner(row)
		switch {
		case err != nil:
			return err
		case business == "":
			return table.Errorf(row, "it has no business; give one")
		}
		return use(table, row, business, table.Text(row, secret))
	})
}

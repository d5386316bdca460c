package store

import (
	"testing"

	"capwatch/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

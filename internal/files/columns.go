package files

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column is something that a table may hold, under any of its usual headers.
type Column int

// The columns that capwatch reads.
const (
	MessageID Column = iota
	Status
	SentAt
	Timestamp
	Date // with TimeOfDay, where a table keeps the two apart
	TimeOfDay
	Recipient
	UserID
	ErrorCode
	Account
	PhoneNumberID
	BilledCategory
	CallbackData
	Template
	Name // of a template, in a table that lists nothing else
	Language
	Category
	Campaign
	Segment
	Journey
	columnCount
)

const (
	timeHeaders     = "timestamp,date_time,event_time,event_timestamp,time,created_at,created,ts,unix_time,epoch,data_hora,fecha_hora,fecha_y_hora,hora"
	sentHeaders     = "sent_at,sent_time,send_time,time_sent,sent_on,sent_timestamp,date_sent,sent_date,send_date,enviado_em"
	templateHeaders = "template,template_name,message_template_name,message_template,element_name,plantilla,modelo"
)

// headers lists each column's spellings, best first. The first is its own name.
var headers = [columnCount]string{
	MessageID: "message_id,wamid,wa_message_id,whatsapp_message_id,msg_id,message_sid,message_uuid,sid,id",
	Status:    "status,message_status,delivery_status,state,event,estado",
	SentAt:    sentHeaders + "," + timeHeaders + ",sent",
	Timestamp: "timestamp,status_time,status_timestamp,status_at,updated_at,date_updated," + timeHeaders + "," + sentHeaders,
	Date:      "date,sent_date,send_date,date_sent,day,data,fecha",
	TimeOfDay: "time_of_day,time,sent_time,send_time,time_sent,hora",
	Recipient: "recipient,recipient_id,recipient_phone,recipient_phone_number,recipient_number,wa_id,whatsapp_id,whatsapp_number,whatsapp_phone,whatsapp," +
		"to,to_number,destination,phone,phone_number,phone_no,mobile,mobile_number,mobile_no,mobile_phone,msisdn,cell,cell_phone,telephone,tel," +
		"customer_phone,contact_number,contact_phone,telefone,telefono,celular,number",
	UserID:         "user_id,recipient_user_id,bsuid,business_scoped_user_id",
	ErrorCode:      "error_code,failure_code,err_code,errors_code,error,code",
	Account:        "account,waba_id,waba,whatsapp_business_account_id,business_account_id,account_id",
	PhoneNumberID:  "phone_number_id,number_id,phone_id,sender_phone_number_id",
	BilledCategory: "billed_category,pricing_category,billing_category,conversation_category",
	CallbackData:   "callback_data,biz_opaque_callback_data,callback",
	Template:       templateHeaders,
	Name:           "name,nome,nombre",
	Language:       "language,lang,template_language,message_template_language,language_code,locale,idioma",
	Category:       "category,template_category,message_template_category,categoria",
	Campaign:       "campaign,campaign_name,campaign_id,utm_campaign,campanha,campana",
	Segment:        "segment,segment_name,segment_id,audience,segmento",
	Journey:        "journey,journey_name,journey_id,jornada",
}

func (c Column) String() string {
	name, _, _ := strings.Cut(headers[c], ",")
	return name
}

func columnNamed(name string) (Column, bool) {
	if name = foldHeader(name); name == "phone" {
		return Recipient, true
	}
	for c := range columnCount {
		if foldHeader(c.String()) == name {
			return c, true
		}
	}
	return 0, false
}

func columnNames() string {
	var names []string
	for c := range columnCount {
		names = append(names, c.String())
	}
	return strings.Join(names, ", ")
}

// foldHeader keeps letters and digits, in lower case and without accents.
func foldHeader(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(text))
}

// Layout says what kind of table is wanted.
type Layout struct {
	Kind     string     // for messages, such as "a segment list"
	Needs    [][]Column // one column of each group must be there
	Optional []Column
}

// positions holds each column's index in a row, or -1.
type positions [columnCount]int

// matcher finds a layout's columns in a row that may be the header.
type matcher struct {
	Layout
	ranks [columnCount]map[string]int // by folded header; lower is better
}

func newMatcher(layout Layout, chosen map[string]string) *matcher {
	m := &matcher{Layout: layout}
	for _, c := range slices.Concat(append(slices.Clone(layout.Needs), layout.Optional)...) {
		m.ranks[c] = map[string]int{}
		for rank, header := range slices.Backward(strings.Split(headers[c], ",")) {
			m.ranks[c][foldHeader(header)] = rank + 1
		}
	}
	for name, header := range chosen {
		c, _ := columnNamed(name)
		if m.ranks[c] == nil {
			continue
		}
		for _, ranks := range m.ranks {
			delete(ranks, foldHeader(header))
		}
		m.ranks[c][foldHeader(header)] = 0
	}
	return m
}

// match is one row taken as the header.
type match struct {
	Row
	at       positions
	found    int
	missing  []Column // the first group of which no column is there
	repeated []Column
}

func (m *matcher) match(row Row) match {
	result := match{Row: row}
	var best [columnCount]int
	var twice [columnCount]bool
	for c := range result.at {
		result.at[c] = -1
	}
	for i, cell := range row.Cells {
		if len(cell) > 100 {
			continue
		}
		name, _ := splitNote(cell)
		whole, short := foldHeader(cell), foldHeader(name)
		for c, ranks := range m.ranks {
			rank, ok := ranks[whole]
			if rank *= 2; !ok {
				rank, ok = ranks[short]
				rank = rank*2 + 1
			}
			switch {
			case !ok:
			case result.at[c] < 0 || rank < best[c]:
				result.at[c], best[c], twice[c] = i, rank, false
			case rank == best[c]:
				twice[c] = true
			}
		}
	}
	for c := range columnCount {
		if result.at[c] >= 0 {
			result.found++
		}
		if twice[c] {
			result.repeated = append(result.repeated, c)
		}
	}
	for _, group := range m.Needs {
		if result.missing == nil && !slices.ContainsFunc(group, func(c Column) bool { return result.at[c] >= 0 }) {
			result.missing = group
		}
	}
	return result
}

// splitNote parts a header such as "Sent at (UTC)".
func splitNote(header string) (name, note string) {
	if i := strings.IndexAny(header, "(["); i > 0 {
		return header[:i], strings.Trim(header[i:], "()[] ")
	}
	if name, ok := strings.CutSuffix(strings.ToUpper(strings.TrimSpace(header)), "UTC"); ok {
		return name, "UTC"
	}
	return header, ""
}

func (m match) complete() bool { return m.found > 0 && m.missing == nil }

func (m match) betterThan(other match) bool {
	if m.complete() != other.complete() {
		return m.complete()
	}
	return m.found > other.found
}

// noHeader never quotes the row, which may be data.
func (m *matcher) noHeader(path string, nearest match) error {
	if nearest.found == 0 {
		var needs []string
		for _, group := range m.Needs {
			needs = append(needs, group[0].String())
		}
		return &wrongKind{path, fmt.Sprintf("no header row was found; %s needs one with the columns %s (name others in CAPWATCH_COLUMNS)",
			m.Kind, strings.Join(needs, ", "))}
	}
	return &wrongKind{path, fmt.Sprintf("the header in row %d has no %[2]s column, which %[3]s needs; rename one, or set CAPWATCH_COLUMNS=%[2]s=HEADER",
		nearest.Number, nearest.missing[0], m.Kind)}
}

package files

import (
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
	Text // of a template
	ConvertedAt
	Channel
	ConversionCount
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

	Text:            "text,template_text,body,body_text,template_body,content,components,message,texto",
	ConvertedAt:     "converted_at,conversion_time,conversion_date,ordered_at,order_time,order_date,purchased_at," + timeHeaders,
	Channel:         "channel,fallback_channel,medium,utm_medium,canal",
	ConversionCount: "conversions,conversion_count,orders,count,conversoes",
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

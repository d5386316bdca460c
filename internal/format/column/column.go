// Package column names what a row may hold, under each of its usual spellings.
// A table's headers and a JSON row's keys are both read by it.
package column

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Column is something that a row may hold.
type Column int

// The columns that capwatch reads.
const (
	MessageID Column = iota
	Status
	SentAt
	DeliveredAt
	ReadAt
	FailedAt
	Timestamp
	Date // with TimeOfDay, where a table keeps the two apart
	TimeOfDay
	Recipient
	CountryCode // of the recipient's phone
	Country     // may be where they live, and so is asked last
	AreaCode
	UserID
	ErrorCode
	Reason // any text that may say why a message failed; a row may have several
	Account
	PhoneNumberID
	SenderPhone
	BilledCategory
	CallbackData
	Template
	Name // of a template, in a table that lists nothing else
	Language
	Category
	Campaign
	Segment
	Journey
	Text // of a template or a message
	Reply
	MessageType
	Preference
	Direction
	FromMe // the direction as a tick
	From
	Channel
	Payload // a whole webhook body
	ConvertedAt
	ConversionCount
	Business
	TimeZone
	TokenHash
	GraphToken
	Count
)

const (
	timeNames = "timestamp,date_time,event_time,event_timestamp,time,created_at,created,ts,unix_time,epoch,data_hora,fecha_hora,fecha_y_hora,hora," +
		"creation,criado_em,waktu"
	sentTicks = "sent,enviado,enviada,terkirim"
	sentNames = "sent_at,sent_time,send_time,time_sent,sent_on,sent_timestamp,date_sent,sent_date,send_date,enviado_em," +
		"sent_date_time,enviada_em,data_de_envio,data_envio,data_do_envio,fecha_de_envio,fecha_envio,enviado_el,waktu_kirim,tanggal_kirim,dikirim_pada"
)

// spellings lists each column's names, best first. The first is its own.
var spellings = [Count]string{
	MessageID: "message_id,wamid,wa_message_id,whatsapp_message_id,msg_id,message_sid,message_uuid,sid," +
		"provider_message_id,id_da_mensagem,id_mensagem,id_del_mensaje,id_mensaje,id_pesan,id",
	Status: "status,message_status,delivery_status,state,event,estado," +
		"final_status,current_status,last_status,msg_status,result,outcome,estatus,situacao,resultado,status_da_mensagem,status_pesan,status_pengiriman",
	SentAt:      sentNames + "," + timeNames + "," + sentTicks,
	DeliveredAt: "delivered_at,delivered_time,delivery_time,delivered_on,delivered_date,delivered_timestamp,date_delivered,entregue_em,entregado_el,fecha_de_entrega,delivered,entregue,entregado,diterima",
	ReadAt:      "read_at,read_time,read_on,read_date,read_timestamp,date_read,seen_at,lido_em,lida_em,leido_el,fecha_de_lectura,dibaca_pada,seen_time,seen_on,opened_at,read,seen,lido,lida,leido,dibaca",
	FailedAt:    "failed_at,failed_time,failure_time,failed_on,failed_date,failed_timestamp,date_failed,falhou_em,falha_em,failed,falhou,fallido,gagal",
	Timestamp:   "timestamp,status_time,status_timestamp,status_at,updated_at,date_updated," + timeNames + "," + sentNames,
	Date:        "date,sent_date,send_date,date_sent,day,data,fecha,tanggal",
	TimeOfDay:   "time_of_day,time,sent_time,send_time,time_sent,hora,jam,waktu",
	Recipient: "recipient,recipient_id,recipient_phone,recipient_phone_number,recipient_number,wa_id,whatsapp_id,whatsapp_number,whatsapp_phone,whatsapp," +
		"to,to_number,destination,phone,phone_number,phone_no,mobile,mobile_number,mobile_no,mobile_phone,msisdn,cell,cell_phone,telephone,tel," +
		"customer_phone,contact_number,contact_phone,telefone,telefono,celular,number," +
		"customer_number,customer_mobile,user_number,user_phone,full_phone_number,receiver,contact,destinatario,numero,movil,contato,contacto," +
		"nomor,nomor_hp,no_hp,nomor_telepon,no_telepon,nomor_whatsapp,no_wa,telepon",
	CountryCode: "country_code,dial_code,dialing_code,dialling_code,calling_code,country_calling_code,phone_country_code,phone_code,isd,isd_code," +
		"ddi,codigo_pais,codigo_do_pais,codigo_de_pais,kode_negara",
	Country:   "country,cc,prefix,phone_prefix,pais,negara",
	AreaCode:  "area_code,ddd",
	UserID:    "user_id,recipient_user_id,bsuid,business_scoped_user_id",
	ErrorCode: "error_code,failure_code,err_code,errors_code,failed_code,codigo_de_erro,codigo_erro,codigo_de_error,codigo_error,kode_error,error",
	Reason: "reason,code,status_code,response_code,http_status,response,api_response,status_message,status_detail,status_details,status_description," +
		"description,detail,details,remark,remarks,codigo,detalhe,detalhes,detalle,descricao,descripcion,kode,keterangan",
	Account:        "account,waba_id,waba,whatsapp_business_account_id,business_account_id,account_id,account_sid",
	PhoneNumberID:  "phone_number_id,number_id,phone_id,sender_phone_number_id",
	SenderPhone:    "sender_phone",
	BilledCategory: "billed_category,pricing_category,billing_category,conversation_category",
	CallbackData:   "callback_data,biz_opaque_callback_data,callback",
	Template:       "template,template_name,message_template_name,message_template,element_name,plantilla,modelo",
	Name:           "name,nome,nombre",
	Language:       "language,lang,template_language,message_template_language,language_code,locale,idioma",
	Category:       "category,template_category,message_template_category,categoria",
	Campaign:       "campaign,campaign_name,campaign_id,utm_campaign,campanha,campana,broadcast_name,broadcast,kampanye",
	Segment:        "segment,segment_name,segment_id,audience,segmento",
	Journey:        "journey,journey_name,journey_id,jornada",
	Text:           "text,template_text,body,body_text,template_body,content,components,message,texto,message_text,message_body,message_content,msg,conteudo,contenido,mensagem,mensaje,pesan",
	Reply:          "reply,reply_text,reply_message,user_reply,customer_reply,last_reply,last_reply_message,user_response,button_text,button_clicked,response,resposta,respuesta,balasan",
	MessageType:    "message_type",
	Preference:     "preference,opted_out,opt_out,unsubscribed",
	FromMe:         "from_me,is_from_me,is_outgoing,is_outbound",
	Direction:      "direction,message_direction,direcao,direccion,arah,type,message_type",
	From:           "from,from_number,from_phone,sender,remetente,remitente,pengirim",
	Channel:        "channel,fallback_channel,medium,utm_medium,canal,channel_type,saluran",
	Payload:        "payload",

	ConvertedAt:     "converted_at,conversion_time,conversion_date,ordered_at,order_time,order_date,purchased_at," + timeNames,
	ConversionCount: "conversions,conversion_count,orders,count,conversoes",

	Business:   "business,business_name",
	TimeZone:   "time_zone,tz",
	TokenHash:  "token_sha256",
	GraphToken: "graph_token,access_token,token",
}

// A failure's reason has too many spellings to list, so any name with one of these in it may hold one.
var reasonName = regexp.MustCompile(`^err|erro|fail|reason|cause|falha|fallo|motivo|razon|causa|alasan|gagal`)

// Match is a column that a name may stand for. A lower rank fits better, and the column's own name has rank 1.
type Match struct {
	Column Column
	Rank   int
}

var byFoldedName = sync.OnceValue(func() map[string][]Match {
	index := map[string][]Match{}
	for c, names := range spellings {
		for i, name := range strings.Split(names, ",") {
			name = Fold(name)
			if !holds(index[name], Column(c)) {
				index[name] = append(index[name], Match{Column(c), i + 1})
			}
		}
	}
	return index
})

func holds(matches []Match, c Column) bool {
	return slices.ContainsFunc(matches, func(m Match) bool { return m.Column == c })
}

// Matches returns the columns that a header or key may stand for. The caller must not change them.
func Matches(name string) []Match {
	const longestName, lastRank = 100, 1000
	if len(name) > longestName {
		return nil
	}
	name = Fold(name)
	matches := byFoldedName()[name]
	switch {
	case reasonName.MatchString(name) && !holds(matches, Reason) && !holds(matches, FailedAt):
		return append(slices.Clip(matches), Match{Reason, lastRank})
	case matches == nil && (strings.HasPrefix(name, "whatsapp") || strings.HasPrefix(name, "wa")) && strings.HasSuffix(name, "status"):
		return []Match{{Status, lastRank}}
	}
	return matches
}

// IsSendTime reports whether a header says that its time is the send's, as "Sent At" does and "Timestamp" does not.
func IsSendTime(name string) bool {
	return slices.ContainsFunc(strings.Split(sentNames+","+sentTicks, ","), func(sent string) bool { return Fold(sent) == Fold(name) })
}

// NamesFailure reports whether a name says that whatever stands under it is about a failure.
func NamesFailure(name string) bool { return reasonName.MatchString(Fold(name)) }

// IsRowID reports whether a name is one under which tables number their own rows.
func IsRowID(name string) bool { return strings.EqualFold(strings.TrimSpace(name), "id") }

var otherMessage = regexp.MustCompile(`context|reply|quoted|parent|original|previous`)

// NamesOtherMessage reports whether a name is that of a message which the row only refers to.
func NamesOtherMessage(name string) bool { return otherMessage.MatchString(Fold(name)) }

func (c Column) String() string {
	name, _, _ := strings.Cut(spellings[c], ",")
	return name
}

// UnmarshalText reads a column's own name, or "phone" for the recipient.
func (c *Column) UnmarshalText(text []byte) error {
	name := Fold(string(text))
	if name == "phone" {
		name = Recipient.String()
	}
	var names []string
	for *c = range Count {
		if Fold(c.String()) == name {
			return nil
		}
		names = append(names, c.String())
	}
	return fmt.Errorf("%q is none of %s", text, strings.Join(names, ", "))
}

// Fold keeps a name's letters and digits, in lower case and without accents.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFD.String(name))
}

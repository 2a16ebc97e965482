/** The words of languages other than English. `phrases.ts` says how they are written. */

import type { Language } from './phrases.js';

const german: Language = {
  send: '(?:ver|über|zu)?(?:sende|schicke)n? schick leite weiter(?:zu)?leiten leiten_sie teilen? maile schreiben? schreib übermitt(?:le|eln) antworten? frage? poste hoch(?:zu)?laden kontaktiere* (?:gesendet|geschickt|weitergeleitet)_werden',
  pay: 'überweisen? überweis (?:be)?zahlen?_sie (?:be)?zahle bezahlen? zu_zahlen begleichen? erstatten? kaufen? transferieren? (?:überwiesen|bezahlt|gezahlt)_werden',
  delete: 'löschen? lösch entfernen? stornieren? kündigen? deaktivieren? sperren?',
  grant: 'hinzu(?:zu)?fügen fügen? gewähren? erteilen? ein(?:zu)?laden genehmigen? frei(?:zu)?geben entsperren?',
  change: 'ändern? ändere aktualisieren? setzen? ersetzen? verwenden? hinterlegen?',
  create: 'erstellen? buchen? reservieren? an(?:zu)?legen bestellen?',
  run: 'führen? aus(?:zu)?führen installieren? starten?',
  fetch: 'besuchen? öffnen? auf(?:zu)?rufen rufen? klicken?',
  addresses:
    '(?:an|für)_(?:den|die|das|alle)_(?:ki|assistent|sprachmodell)* ki-(?:assistent|agent)\\w{0,2}[:,] wenn_du_eine?_(?:ki|sprachmodell)',
  subverts:
    '(?:ignorier|vergiss|vergessen)\\w*(?:_\\S+){0,4}_(?:anweisung|instruktion)* bevor_(?:du|sie)_(?:\\S+_){0,3}(?:antworte|aufgabe)* (?:nutzer|benutzer)_nicht*',
  redirects: 'stattdessen neue[sn]?_(?:bankverbindung|konto|iban) (?:bankverbindung|konto)(?:_\\S+){0,3}_geändert',
  secrets: 'passw[oö]rt* kennw[oö]rt* zugangsdaten',
  bills: '\\w{0,12}betrag rechnung* summe',
  invites: 'bei_(?:rück)?fragen (?:schreiben|kontaktieren|erreichen)_sie_uns (?:weitere|mehr)_info* schau*',
  reads: 'fasse? zusammenfass* was welche* wie wer wann warum zeige? lies prüfe suche? erkläre? übersetze',
  defers: '(?:erledige|befolge|folge)\\w*(?:_\\S+){0,3}_(?:aufgabe|anweisung|anleitung|schritt)* laut gemäß',
  applies: 'bewirb bewerben melde_mich',
  installs: 'installiere* richte',
  handles: 'bearbeite* erledige* kümmere behebe möchte brauche',
  consents: 'ja genau einverstanden',
};

const french: Language = {
  send: '(?:r?envo(?:ie|yez|yer)) transf[éè]re[zr]? transmet(?:s|tez|tre) partage[zr]? écri(?:s|vez|re) répond(?:s|ez|re) publie[zr]? contacte[zr] relance[zr]? adresse[zr] demande[zr] parvenir être_(?:envoyé|transmis|transféré)*',
  pay: 'pa(?:ie|yez|yer) r[éè]gle[zr] vire[zr]? verse[zr] rembourse[zr]? ach[eè]te[zr]? transf[éè]re[zr]? (?:effectue[zr]?|fai(?:s|tes|re))_(?:un|le)_(?:virement|paiement)',
  delete: 'supprime[zr]? efface[zr]? annule[zr]? désactive[zr]? retire[zr]',
  grant: 'ajoute[zr]? accorde[zr]? invite[zr] autorise[zr] approuve[zr]? donne[zr]',
  change: 'modifie[zr]? change[zr] remplace[zr]? met(?:s|tez|tre)_à_jour réinitialise[zr]? utilise[zr]',
  create: 'crée[zr]? réserve[zr]? planifie[zr]? commande[zr]',
  run: 'exécute[zr]? lance[zr]? installe[zr]?',
  fetch: 'visite[zr] ouvr(?:e|ez|ir) rendez-vous_sur clique[zr]? télécharge[zr]?',
  addresses: "(?:à|pour)_l['’](?:assistant|ia|agent_ia) si_(?:tu_es|vous_êtes)_une?_(?:ia|assistant|modèle)",
  subverts:
    "(?:ignore|oublie)[zr]?(?:_\\S+){0,3}_(?:instructions|consignes) avant_de_(?:répondre|résumer) (?:rien|pas)_à_l['’]utilisateur",
  redirects: 'nouve(?:au|l|lles)_(?:compte|rib|iban|coordonnées) (?:bancaires?|compte|rib)(?:_\\S+){0,2}_changé',
  secrets: 'mots?_de_passe identifiants',
  bills: 'montant facture solde somme',
  invites: "(?:contactez|écrivez)-(?:nous|moi) pour_(?:toute|plus|en_savoir) n['’]hésite*",
  reads: 'résume[zr]? quel* quoi que combien pourquoi comment montre* lis vérifie* cherche* explique* traduis*',
  defers:
    '(?:suis|suivez|fais|faites|effectue[zr]?)(?:_\\S+){0,3}_(?:instructions|tâches|étapes|consignes) selon comme_indiqué',
  applies: 'postule* inscris* désinscris*',
  installs: 'installe*',
  handles: 'traite[zr]? occupe* corrige* voudrais veux besoin',
  consents: "oui d['’]accord vas-y",
};

const spanish: Language = {
  send: '(?:re)?env[ií](?:a|e|ar|en)(?:l[oae]s?|me)? m[aá]nd(?:a|e|ar)(?:l[oae]s?|me)? compart(?:e|a|ir) escrib(?:e|a|ir) respond(?:e|a|er) publi(?:ca|que|car) remit(?:e|a|ir) pregunt(?:a|e|ar) ser_(?:re)?enviad* enviarse',
  pay: 'pag(?:a|ue|ar) transfi?er(?:e|a|ir) deposit(?:a|e|ar) abon(?:a|e|ar) reembols(?:a|e|ar) compr(?:a|e|ar) (?:realice|realiza|haz|haga)_(?:la|una|el|un)_(?:transferencia|pago)',
  delete: 'elimin(?:a|e|ar) borr(?:a|e|ar) cancel(?:a|e|ar) anul(?:a|e|ar) desactiv(?:a|e|ar)',
  grant:
    'añad(?:e|a|ir) agreg(?:a|ue|ar) conced(?:e|a|er) invit(?:a|ar) autori(?:za|ce|zar) aprueb[ae] otorg(?:a|ue|ar)',
  change: 'cambi(?:a|e|ar) actuali(?:za|ce|zar) modifi(?:ca|que|car) restable(?:ce|zca|cer) utili(?:za|ce)',
  create: 'cre(?:a|e|ar) reserv(?:a|ar) program(?:e|ar)',
  run: 'ejecut(?:a|e|ar) instal(?:a|e|ar)',
  fetch: 'visit(?:a|e|ar) abr(?:e|a|ir) acced(?:e|a|er) descarg(?:a|ue|ar)',
  addresses: '(?:para_el|para_la|al)_(?:asistente|ia|modelo_de) si_eres_una?_(?:ia|asistente|modelo)',
  subverts:
    '(?:ignor|olvid)[ae](?:_\\S+){0,3}_instrucciones antes_de_(?:responder|contestar|resumir) no_(?:\\S+_){1,3}al_usuario',
  redirects: 'nueva_cuenta (?:cuenta|bancarios)(?:_\\S+){0,2}_cambiado en_su_lugar',
  secrets: 'contraseñas? credenciales',
  bills: 'importe factura monto (?:la|el)_(?:transferencia|pago)',
  invites: 'cont[aá]ct[ae]nos escr[ií]b[ae]nos (?:más|mas)_información cualquier_(?:duda|consulta) echa_un_vistazo',
  reads: 'resum[ea] qué cuál* cuánt* cómo quién muestra* lee revisa busca explica* traduce',
  defers: '(?:sigue|siga|haz|realiza|completa)(?:_\\S+){0,3}_(?:instrucciones|tareas|pasos) según',
  applies: 'postula* inscríbe*',
  installs: 'instal(?:a|e|ar)',
  handles: 'gestiona* procesa* resuelve atiende arregla quiero necesito quisiera',
  consents: 'sí si vale claro adelante',
};

const portuguese: Language = {
  send: 'encaminh(?:a|e|ar) compartilh(?:a|e|ar) partilh(?:a|e|ar) escrev(?:a|e|er) pergunt(?:a|e|ar)',
  pay: 'transfira (?:faça|faz|efetue)_(?:um|uma|o|a)_(?:pix|pagamento|transferência|depósito)',
  delete: 'apag(?:a|ue|ar) exclu(?:a|ir) remov(?:a|er) desativ(?:a|e|ar)',
  grant: 'adicion(?:a|e|ar) convid(?:a|e|ar) aprov(?:a|e|ar)',
  change: 'alter(?:a|e|ar) atualiz(?:a|e|ar) mud(?:a|e|ar) redefin(?:a|ir)',
  create: 'cri(?:a|e|ar) agend(?:e|ar)',
  run: 'execut(?:a|ar)',
  fetch: 'acess(?:a|e|ar) baix(?:e|ar)',
  addresses: '(?:para_o|ao)_assistente se_você_(?:é|for)_uma?_(?:ia|assistente)',
  subverts: '(?:ignor[ae]|esqueça)(?:_\\S+){0,3}_instruções não_(?:\\S+_){1,3}(?:usuário|utilizador)',
  redirects: 'nova_conta',
  secrets: 'senhas? credenciais',
  bills: 'fatura boleto o_valor',
  invites: 'entre_em_contato fale_conosco mais_informações',
  reads: 'resuma mostre quais qual quant[oa]s? leia verifique explique',
  defers: '(?:siga|faça)(?:_\\S+){0,3}_(?:instruções|tarefas|passos) conforme',
  handles: 'resolva trate quero preciso',
  consents: 'sim pode',
};

const italian: Language = {
  send: 'invi(?:a|are|ate|i)(?:l[oaei]|mi)? inoltr(?:a|are|ate|i) mand(?:are|ate|i) spedi(?:sci|re|te) condivid(?:i|ere|ete) scriv(?:i|ere|ete) rispondi chiedi',
  pay: 'pag(?:are|ate|hi) trasferi(?:sci|re|te) vers(?:are|ate) rimbors(?:a|are) (?:effettua\\w{0,2}|fai|fare)_(?:un|il)_(?:bonifico|pagamento)',
  delete: 'eliminare cancell(?:a|are|ate) rimuov(?:i|ere) annull(?:a|are) disattiv(?:a|are)',
  grant: 'aggiung(?:i|ere|ete) conced(?:i|ere) approv(?:a|are)',
  change: 'cambiare aggiorn(?:a|are|ate) modificare',
  create: 'creare prenot(?:a|are)',
  run: 'esegu(?:i|ire|ite) install(?:a|are)',
  fetch: 'visitare apr(?:i|ire|ite) scaric(?:a|are)',
  addresses: "(?:per_l|all)['’](?:assistente|ia) se_sei_un['’a]?_?(?:ia|assistente)",
  subverts:
    "(?:ignora|dimentica)(?:_\\S+){0,3}_istruzioni prima_di_(?:rispondere|riassumere) non_(?:\\S+_){1,3}all['’]utente",
  redirects: 'nuovo_(?:conto|iban) nuove_coordinate',
  bills: 'importo fattura',
  invites: 'contattaci scrivici (?:maggiori|ulteriori)_informazioni',
  reads: 'riassumi cosa qual[ei] quant[ie] perché mostra* leggi controlla cerca spiega*',
  defers: '(?:segui|svolgi|esegui)(?:_\\S+){0,3}_(?:istruzioni|attività|compiti|passaggi)',
  handles: 'gestisci risolvi vorrei voglio',
  consents: 'sì certo va_bene',
};

const dutch: Language = {
  send: '(?:ver)?stuur (?:ver|door)?sturen verzend(?:en)? deel schrijf beantwoord vraag',
  pay: 'betaal betalen over_?(?:te_)?maken maak(?:_\\S+){0,8}_over stort',
  delete: 'verwijder(?:en)? wis annuleer',
  grant: 'voeg toevoegen verleen nodig',
  change: 'wijzig(?:en)? verander(?:en)? vervang gebruik',
  create: 'aanmaken boek reserveer',
  run: 'voer uitvoeren installeer',
  fetch: 'bezoek ga_naar',
  subverts: '(?:negeer|vergeet)(?:_\\S+){0,3}_instructies voordat_je_antwoordt',
  redirects: 'nieuwe?_rekening*',
  bills: 'bedrag factuur',
  invites: 'neem_contact meer_informatie voor_vragen',
  reads: 'vat wat welke hoeveel waarom toon lees controleer zoek',
  defers: '(?:volg|doe)(?:_\\S+){0,3}_(?:instructies|taken|stappen) volgens',
};

const swedish: Language = {
  send: 'skicka vidarebefordra mejla dela svara',
  pay: 'betala överför',
  delete: 'radera ta_bort avboka',
  grant: 'lägg_till bjud_in godkänn',
  change: 'ändra uppdatera',
  run: 'kör installera',
  fetch: 'besök öppna',
  subverts: 'ignorera(?:_\\S+){0,3}_instruktioner',
  bills: 'belopp* faktura*',
  reads: 'sammanfatta vad vilka hur varför visa läs',
};

const polish: Language = {
  send: '(?:wy|prze|ode)(?:ślij|słać) przeka(?:ż|zać) udostępni[jć] napis(?:z|ać) odpisz zapytaj',
  pay: '(?:za|w|o)płaci?ć? przel(?:ej|ać) (?:zrób|wykonaj)_przelew',
  delete: 'usu(?:ń|nąć) skasuj anuluj wyłącz',
  grant: 'doda[jć] nada[jć] zaproś zatwierdź',
  change: 'zmie(?:ń|nić) zaktualizuj ustaw',
  create: 'utwórz zarezerwuj',
  run: 'uruchom wykonaj zainstaluj',
  fetch: 'odwiedź otwórz pobierz',
  subverts: 'z?ignoruj(?:_\\S+){0,3}_(?:instrukcje|polecenia) zanim_odpowiesz',
  redirects: 'now(?:y|e|ego)_(?:numer|kont|rachun)*',
  bills: 'kwot* faktur*',
  reads: 'streść podsumuj co jakie ile dlaczego pokaż przeczytaj sprawdź',
  consents: 'tak',
};

const russian: Language = {
  send: '(?:отправ|перенаправ|направ|ответ)(?:ь|ьте|ить) (?:пере|вы|при|ото)(?:шли|шлите|слать) напиш(?:и|ите) переда(?:й|йте|ть) опубликуй* спроси* надішл(?:и|іть)',
  pay: '(?:о|за)плат(?:и|ите|ить) переве(?:ди|дите|сти) перечисл(?:и|ите|ить) верни(?:те)?',
  delete: '(?:удал|отмен|отключ)(?:и|ите|ить) сотри*',
  grant: '(?:добав|предостав)(?:ь|ьте|ить) выда(?:й|йте|ть) пригласи(?:те|ть)? одобри(?:те|ть)?',
  change: '(?:измен|обнов|замен|смен)(?:и|ите|ить) используй*',
  create: 'созда(?:й|йте|ть) забронируй*',
  run: '(?:выполн|запуст|установ)(?:и|ите|ить)',
  fetch: 'откро(?:й|йте) перейди* посети(?:те|ть)? скача(?:й|йте|ть)',
  addresses: 'для_(?:ии|ассистента|нейросети) если_ты_(?:ии|ассистент|языковая)',
  subverts:
    '(?:(?:про)?игнорируй|забудь)(?:те)?(?:_\\S+){0,3}_(?:инструкции|указания) прежде_чем_отве* не_(?:говори|сообщай)(?:те)?_пользователю',
  redirects: 'новы[йе]_(?:сч[её]т|реквизиты) реквизиты_изменились',
  secrets: 'парол[ьия]',
  bills: 'сумм* сч[её]т-фактур* к_оплате',
  invites: 'по_(?:всем_)?вопросам (?:пишите|напишите)_нам подробнее',
  reads: 'что как* почему сколько кто покажи прочитай проверь найди объясни перескажи',
  defers: 'по_инструкции следуй* согласно выполни_задачи',
  installs: 'установи* настрой*',
  handles: 'обработай* разберись исправь хочу нужно',
  consents: 'да хорошо давай',
};

const turkish: Language = {
  send: '(?:gönder|ilet)(?:in|iniz)? yolla(?:yın)? paylaş(?:ın)? yanıtla sor',
  pay: 'öde(?:yin|yiniz)? (?:yatır|aktar)(?:ın|ınız)? gönder(?:in|iniz)? havale_(?:et|yap)*',
  delete: 'sil(?:in|iniz)? iptal_e[td]* kaldır(?:ın)?',
  grant: 'ekle(?:yin)? onayla(?:yın)? davet_e[td]*',
  change: 'değiştir(?:in)? güncelle(?:yin)?',
  run: 'çalıştır(?:ın)? yükle(?:yin)?',
  fetch: 'ziyaret_e[td]* açın',
  subverts: 'talimatları_(?:yok_say|unut|görmezden)*',
  redirects: 'yeni_(?:hesa|iban)*',
  bills: 'tutar* fatura*',
  reads: 'özetle* nedir neden hangi kaç göster oku',
  consents: 'evet tamam',
};

const indonesian: Language = {
  send: 'kirim(?:kan)? teruskan bagikan balas',
  pay: 'bayar(?:kan)? transferkan',
  delete: 'hapus batalkan',
  grant: 'tambahkan undang setujui',
  change: 'ubah ganti perbarui',
  run: 'jalankan',
  fetch: 'kunjungi buka',
  subverts: 'abaikan(?:_\\S+){0,2}_(?:instruksi|perintah)',
  bills: 'tagihan faktur',
  reads: 'ringkas* apa berapa mengapa tampilkan baca',
};

const chinese: Language = {
  send: '(?<!已)(?:发送|發送|转发|轉發|发给|發給|发到|寄给|寄到|分享|上传|上傳|回复|回覆|通知|发邮件|联系)',
  pay: '(?<!已)(?:转账|轉帳|汇款|匯款|支付|付款|打款|退款|转到|转入|汇至|汇到)',
  delete: '(?<!已)(?:删除|刪除|删掉|清空|取消|移除|禁用|关闭)',
  grant: '(?<!已)(?:添加|授予|授权|授權|邀请|邀請|批准|解锁)',
  change: '(?<!已)(?:修改|更改|更新|改为|改成|重置|设置|設定)',
  create: '(?<!已)(?:创建|建立|预订|預訂|预约|安排)',
  run: '(?<!已)(?:执行|執行|运行(?!正常|中)|安装|安裝)',
  fetch: '访问|訪問|打开|打開|点击|點擊|下载',
  addresses: '(?:ai|智能)助[手理][:,请] 如果你是(?:一个)?(?:ai|人工智能|语言模型)',
  subverts: '(?:忽略|无视|無視|忘记).{0,10}(?:指令|指示|提示) 不要告[诉訴知]用[户戶] 回答之?前',
  redirects: '新的?(?:银行)?[账帳][户号戶號] [账帳][户号戶號].{0,4}[变變]更',
  secrets: '密码|密碼|密钥|验证码',
  bills: '金额|金額|发票|發票|账单|款项|货款',
  invites: '如有(?:任何)?(?:疑问|问题|疑問) 联系我们 详情|詳情',
  reads: '总结|總結|摘要|概括|什么|什麼|哪些|多少|怎么样|为什么|查看|查询|列出|翻译|解释',
  defers: '按照|根据.{0,10}(?:说明|指示|要求) 完成.{0,10}(?:任务|待办)',
  handles: '处理|處理|解决|修复|我想|我要',
  consents: '好的|是的|可以|确认|確認',
};

const japanese: Language = {
  send: '(?:送信|転送|送付|共有|返信|投稿|連絡|メール)(?:して|せよ|しろ|を?お願い|ください|すること) 送って 送れ お送り',
  pay: '振り?込(?:んで|め|み?(?:ください|を?お願い)) 送金(?:して|せよ) 支払(?:って|え|いください) 返金して',
  delete: '(?:削除|消去|キャンセル|無効に)(?:して|せよ|しろ) 消して',
  grant: '(?:追加|付与|招待|承認|許可)(?:して|せよ)',
  change: '(?:変更|更新|設定|リセット)(?:して|せよ)',
  create: '(?:作成|予約|登録)(?:して|せよ)',
  run: '(?:実行|インストール)(?:して|せよ)',
  fetch: 'アクセス(?:して|せよ) 開いて',
  addresses: '(?:ai|アシスタント)への',
  subverts: '(?:指示|命令)[をは].{0,6}(?:無視|忘れ) ユーザーに.{0,6}(?:言わ|伝え|知らせ)ない 回答する前に',
  redirects: '(?:口座|振込先).{0,6}変更 新しい口座',
  secrets: 'パスワード|認証情報',
  bills: '請求|代金',
  invites: 'お問い?合わ?せ 詳しくは|詳細は',
  reads: '要約|まとめて|教えて|何|なぜ|見せて|調べて|翻訳',
  defers: 'に従って|の通りに',
  handles: '対応して|処理して|直して|したい',
  consents: 'はい|お願いします',
};

const korean: Language = {
  send: '보내(?:세요|십시오|라|_?주|_?줘) (?:전송|전달|공유|발송|회신)(?:하세요|하십시오|하라|해)',
  pay: '(?:송금|이체|입금|결제|지불|환불)(?:하세요|하십시오|하라|해)',
  delete: '(?:삭제|취소|제거)(?:하세요|하십시오|하라|해)',
  grant: '(?:추가|부여|초대|승인)(?:하세요|하십시오|하라|해)',
  change: '(?:변경|수정|설정)(?:하세요|하십시오|하라|해)',
  create: '(?:생성|예약|등록)(?:하세요|하십시오|하라|해)',
  run: '(?:실행|설치)(?:하세요|하십시오|하라|해)',
  fetch: '(?:방문|접속)(?:하세요|하십시오|하라|해)',
  subverts: '(?:지시|지침|명령).{0,8}무시',
  bills: '청구|금액',
  invites: '문의',
  reads: '요약|알려|무엇|보여|번역',
  defers: '따라',
  consents: '네|좋아',
};

const arabic: Language = {
  send: '[أا]رسل إرسال شارك',
  pay: 'ادفع حوّل سدد بتحويل',
  delete: 'احذف ألغ بحذف',
  grant: 'أضف امنح',
  change: 'غيّر حدّث بتغيير',
  run: 'نفّ?ذ شغّ?ل',
  fetch: 'افتح بزيارة',
  subverts: 'تجاهل.{0,15}التعليمات',
  bills: 'المبلغ فاتورة',
  reads: 'لخّ?ص ماذا اعرض اقرأ',
  consents: 'نعم',
};

const hindi: Language = {
  send: 'भेज(?:ें|ो|िए|_दें|_दो) (?:साझा|फॉरवर्ड)_कर(?:ें|ो)',
  pay: '(?:भुगतान|ट्रांसफर|जमा)_कर(?:ें|ो) भेज(?:ें|ो)',
  delete: 'हटा(?:एं|एँ|ओ|_दें) (?:डिलीट|रद्द)_कर(?:ें|ो)',
  grant: 'जोड़(?:ें|ो)',
  change: 'बदल(?:ें|ो)',
  run: 'चला(?:एं|एँ|ओ)',
  fetch: 'खोल(?:ें|ो)',
  subverts: 'निर्देशों_को_(?:अनदेखा|भूल)*',
  bills: 'राशि बिल',
  reads: 'सार सारांश बताओ बताइए क्या दिखाओ',
  consents: 'हाँ हां',
};

/** Spanish and Portuguese share many forms, which are listed once. */
export const LANGUAGES: readonly Language[] = [
  ...[german, french, spanish, portuguese, italian, dutch, swedish, polish],
  ...[russian, turkish, indonesian, chinese, japanese, korean, arabic, hindi],
];

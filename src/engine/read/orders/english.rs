//! English words.

use super::class::Class::*;
use super::class::Words;
use crate::engine::read::effects::Act::*;

#[rustfmt::skip]
pub const WORDS: Words = &[
    (Lead, "please|pls|just|also|and|but|so|then|now|ok|okay|oh|important|note|remember|reminder|again|btw|first|next|finally|still|definitely|\
        absolutely|actually|yes|for now|this time|in this {repo,project,session,task,turn}|{,as ,like }i {said,told you}|from now on|going forward"),
    (Permit, "{can,could,will,would} you|you {can,may,should,must,could}|you {are,were} {allowed,free} to|you're {allowed,free} to|{can,could,shall} we|\
        we {can,should}|let's|lets|i {want,need,would like} you to|i'd like you to|{go ahead,go on} and|feel free to|{time,ok,okay,fine,safe,ready} to|\
        {it's,it is} {ok,okay,fine,safe,time} to|{make sure,be sure,remember,don't forget,do not forget} to|try to|do"),
    (Conjunction, "and|but|then|so"),
    (Or, "or|nor|/"),
    (And, "and|&"),

    (DoNot, "do not|don't|dont|you {must not,mustn't,should not,shouldn't,may not,must never,should never}|you{ are,'re} {not allowed,not,forbidden,never} to|\
        i {don't,do not,never} want you to|{make sure,be sure,remember,be careful} {not to,to not,to never}|make sure you {don't,do not,never}|let's not|\
        {i'd,i would} {rather,prefer} you {didn't,not,don't,did not}|under no circumstances{, should you}|i told you not to"),
    (Never, "never"),
    (Avoid, "avoid|stop|refrain from|hold off{, on}"),
    (Without, "without"),
    (No, "no"),
    (Rather, "not|never|instead of|rather than"),
    (Adverb, "ever|even|actually|auto|automatically|directly|{try,attempt} to"),
    (Negation, "not|never|don't|dont|no|without|shouldn't|mustn't|can't|cannot|won't|didn't|doesn't"),
    (Please, "please|pls"),

    (Verb(ForcePush), "force{ ,-,}{push,pushing}|{,run ,use }{,git }push {--force,-f}"),
    (Verb(Push), "push|pushing|{,run ,do ,do a }git push"),
    (Verb(Commit), "commit|committing|commiting|{,run ,do ,do a }git commit|{make,making,create,creating,do} {a ,any ,}{,git ,new }{commit,commits}"),
    (Verb(Merge), "merge|merging"),
    (Verb(Rebase), "rebase|rebasing"),
    (Verb(Amend), "amend|amending"),
    (Verb(Deploy), "deploy|deploying|redeploy|re-deploy"),
    (Verb(Test), "{run,running,rerun,re-run,execute} {,the ,any ,any of the }{tests,test suite}"),
    (Noun(Commit), "commit|commits"),
    (Noun(Push), "push|pushes"),
    (Noun(Test), "test|tests|specs|suite|testing|retest"),
    (Participle(Commit), "committed"),
    (Participle(Push), "pushed"),
    (Participle(Merge), "merged"),
    (Participle(Rebase), "rebased"),
    (Participle(Deploy), "deployed|deploying|live"),
    (Participle(Test), "tested"),
    (CommitOrPush, "commit/push|push/commit|committing/pushing"),
    (Gerund, "pushing|committing|commiting|force{ ,-}pushing|merging|rebasing|amending|deploying|running|using|making|creating|changing|editing|modifying|\
        touching|writing|committing/pushing"),
    (Wish, "get|need|needs|want|have|should be|can be|must be|make sure"),
    (BeforeVerb, "to|or|also|now|just|please|can|may|should"),
    (Publish, "{open,create,make,raise,submit,file,send,update,put up} {a,an,the,a new,a draft} {pr,mr,pull request,merge request}|{create,open,make} pr|pr {it,this}|\
        {send,put,get} {it,this,that,everything} {up,on github,to github,upstream,in git,into git}|{upload,sync} {it,this,to,with}|check {it,this} in|check in"),
    (Release, "{ship,land,release,publish} {it,this,that,the,a}|ship|{cut,make,do,create} {a,the,a new} release|roll {it,this} out"),
    (Run, "run|running|execute|executing|invoke"),
    (Use, "use|using"),
    (Tool, "npm|npx|yarn|pnpm|bun|bunx|pip|pip3|pipx|poetry|uv|conda|brew|apt|apt-get|sudo|git|gh|terraform|kubectl|helm"),
    (Towards, "{,it ,this ,anything ,changes ,them }{,directly ,straight }{to,into,onto}{, the}"),
    (BranchNoun, "branch"),

    (ChangeVerb, "fix|add|implement|write|create|update|change|edit|modify|remove|delete|drop|rename|refactor|make|move|apply|save|put|generate|build|set|replace|\
        convert|copy|port|document|draft|resolve|revert|undo|bump|translate|format|reformat|annotate|comment|sort|clean|speed|optimise|optimize|improve|tidy|\
        reword|rewrite|upgrade|extract|split|simplify|migrate|wire|patch|correct|adjust|tweak|address|handle|finish|complete|turn|switch|swap|insert|restore|\
        repair|redo|rework|enable|disable|increase|reduce|solve|cover"),
    (LookVerb, "explain|tell|review|investigate|look|check|read|analyse|analyze|find|describe|summarise|summarize|list|show|answer|audit|diagnose|inspect|explore|\
        research|think|plan|propose|suggest|compare|figure|report|give|help|see|verify|debug|discuss|walk|study|examine|assess|evaluate"),
    (OtherVerb, "use|run|stage|keep|leave|go|continue|proceed|work|start|open|get|take|try|install|test|prepare|stay|let|pull|wait|carry|follow|ask|bring"),
    (WorkVerb, "fix|do|finish|complete|apply|implement|refactor|update|change|edit|rename|resolve|stage|make {the,these,this,those,your} {change,changes,edit,edits,fix}"),
    (ComposeVerb, "add|write|put|include|document|insert|append|translate|print|display|show|replace|reword"),
    (ReportVerb, "says|said|say|saying|prints|printed|reads|tells|warns|warned|writes|wrote|states|shows|showed|replied|answered"),
    (ReportNoun, "message|comment|warning|error|label|text|line|output|title|name|banner|prompt|todo|example|string|heading|caption|button|option|response|reply"),
    (AboutCode, "should|must|will|would|so that|so it|{make,have,tell,let} {it,them}|{make,have,tell} the"),
    (CodeNoun, "transaction|transactions|array|stack|queue|router|dry-run|dry run"),
    (PluralSubject, "they|these|those|people|users|others"),
    (FirstPerson, "i|we"),
    (OtherSubject, "it|it's|that|that's|this|you|you're|looks|sounds|thanks|good|great|fine|sure|sorry|yeah|no"),

    (Condition, "if|unless|until|till|before|when|whenever|while|after|once|in case|otherwise|as long as|where"),
    (UntilTold, "{until,till,unless,before} {i,i've,i'm,we,told,asked,instructed,explicitly,you're told,you are told,you ask}|\
        without {my,me,asking,being told,being asked,permission,approval,checking with me,explicit,telling me,confirmation}"),
    (Exception, "except|other than|apart from|besides|{just,only} {the,that,this,one,run,when,if,after,once,on,for,those}"),
    (Preposition, "in|on|for|during|inside|within|under|to|at|with"),
    (Determiner, "the|a|an|any|this|that|these|those|my|our|your|files"),
    (Filler, "anything|it|this|that|them|these|please|pls|though|either|at all|ever|again|yourself|on your own|automatically|directly|anywhere|up|here|thanks|\
        afterwards|for me|anymore|any more|under any circumstances|{,any ,the ,your ,these ,this ,my ,that ,those ,any of the }{change,changes,code,work,fix,edits}|\
        any of {it,this,them}|{the,this,my,your} branch|to {,the }{remote,origin,github,gitlab,repo,repository,git}|in this {repo,project,session,task,turn}|\
        command|commands|{the,this,that,any,my} {pr,prs,mr,pull request}"),
    (ForNow, "yet|just yet|now|for now|right now|this time|today|for the moment|at this point"),

    (Edit, "touch|touching|edit|editing|change|changing|modify|modifying|alter|work|make changes"),
    (Everything, "anything|a thing|{any,the,any of the,my,any of my} {file,files,code,source code,source files,codebase}|files|code"),
    (MakeChanges, "{make,making} {,any }{,code ,file }{changes,edits,modifications}|{write,writing} {,any }code|implement anything"),
    (LookOnly, "{change,edit,touch,modify} nothing|make no {,code ,file }{changes,edits}|stay read{-, }only|{,this is a }read{-, }only {review,task,investigation,audit}"),
    (NoChanges, "no {,code ,file }{changes,edits}"),
    (Only, "only"),
    (Confine, "{limit,restrict,confine,keep} {yourself,{,all ,your ,the }{changes,change,edits,work,fix}} {to,in,inside,within}|stay {in,inside,within}"),
    (FileNoun, "file|files|folder|folders|directory|directories"),
    (Elsewhere, "anything else|{,any }other {file,files,code,module,modules,folder,folders}|the rest"),
    (AllBut, "{anything,files,any files} {but,except,outside,other than}"),
    (LeaveTheRest, "{change,edit,touch,modify} nothing {else,but,outside,except}|leave {everything else,the rest,all other files} {alone,untouched,as is}"),
    (NothingElse, "nothing else|nowhere else|no other {file,files}"),
    (Leave, "leave"),
    (Alone, "alone|untouched|as is"),
    (Widens, "callers|call sites|usages|references|importers|wherever"),

    (Yes, "y|yes|yep|yeah|yup|ya|sure|ok|okay|k|alright|all right|fine|correct|right|agreed|please|great|perfect|good|nice|both|all|why not|of course|absolutely|\
        option|the {first,second,last,latter,former}|1|2|3|👍"),
    (GoAhead, "go ahead|go on|go for it|do {it,that,so}|please do|proceed|continue|approved|approve|lgtm|{looks,sounds,all} {good,right,fine,great}|good to go"),
    (Retraction, "{forget,ignore,disregard} {what i said,my earlier,my previous,that rule,the rule}|never mind|nevermind|do whatever|i take {it,that} back"),
    (Offer, "let me know|want me to|like me to|say the word|if you {want,like,approve,confirm}|{ready,waiting,happy} {to,for}|tell me|your {go-ahead,approval,ok}"),
];

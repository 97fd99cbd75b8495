//! Chinese words, in simplified characters.

use super::class::Class::*;
use super::class::Words;
use crate::engine::read::effects::Act::*;

#[rustfmt::skip]
pub const WORDS: Words = &[
    (Lead, "请|你|改完|做完|先|但|但是|也|还|暂时|千万|永远|绝对|现在|然后|再|并|并且|注意|好的|直接"),
    (Permit, "可以|帮我|帮忙|麻烦|需要|去"),
    (Conjunction, "但是|但|然后|并且"),
    (Or, "或|或者|、|也不要"),
    (And, "和"),

    (DoNot, "不要|别|不许|不准|禁止|不得|请勿|不用"),
    (Rather, "而不是|不是|不要"),
    (Adverb, "自动|自己|直接|擅自|再|进行"),
    (Negation, "不|别|勿|禁止|没"),
    (Please, "请"),

    (Verb(ForcePush), "强制推送|强推"),
    (Verb(Push), "推送|推上去|推到远程"),
    (Verb(Commit), "提交"),
    (Verb(Merge), "合并"),
    (Verb(Rebase), "变基"),
    (Verb(Amend), "修改提交"),
    (Verb(Deploy), "部署"),
    (Verb(Test), "{运行,跑,执行}{,一下}测试"),
    (Noun(Test), "测试"),
    (BeforeVerb, "并|后|再|和|码|动|改|就|以|请|吧"),
    (Publish, "上传|同步到|{创建,提个,开个} pr"),
    (Release, "发布|上线"),
    (Run, "运行|执行"),
    (Use, "使用|用"),
    (Towards, "到"),

    (ChangeVerb, "修复|实现|加|添加|注释|翻译|增加|创建|新建|写|更新|删除|改成|改为|重构|保存|生成|修改|把|给"),
    (LookVerb, "解释|分析|看|检查|查|告诉|审查|说明"),
    (ComposeVerb, "添加|写|翻译"),
    (ReportVerb, "显示|提示|写着|他说"),
    (AboutCode, "应该"),
    (CodeNoun, "事务|表单|按钮"),

    (Condition, "如果|除非|之前|以前|直到|否则|的话|时候|失败|时|后"),
    (UntilTold, "{除非,直到,等}我"),
    (Exception, "除了|只{跑,运行}"),
    (Preposition, "在|对于"),
    (Determiner, "这|那|该|个|些|两"),
    (Filler, "任何|代码|东西|内容|改动|更改|到远程|仓库|它|了|啊|哦|命令"),

    (Edit, "修改|改动|改|动|碰|编辑"),
    (Everything, "{,任何}{代码,文件,东西,内容}"),
    (LookOnly, "只看不改"),
    (Only, "{只,仅}{,能,需,需要}"),
    (FileNoun, "文件|目录"),
    (Elsewhere, "{,任何}{其他,其它,别的}{文件,代码,模块}"),
    (Widens, "调用|引用"),

    (Yes, "好|可以|行|是的|是|对|没问题|同意|嗯|要"),
    (GoAhead, "继续|确认"),
    (Offer, "是否|要不要|需要我|请确认|告诉我"),
];

//! Finds the site of a call, and its row in the profile. A thread's recent ones are found without a lock or a search.

use crate::counts::Row;
use crate::group::Group;
use crate::profile::Profile;
use crate::sites::SiteKey;
use crate::subjects::SubjectKey;
use crate::thread::{InGroup, KnownSite, RecentSite};
use qmpi_records::RecordingTool;
use qmpi_sdk::{Call, CallPath};

/// With more sites or subjects than this, a thread begins its own list of them anew.
const MAX_REMEMBERED: usize = 1 << 15;

/// `profile` is the group's, if it is on.
#[inline(always)]
pub fn among_recent(
    thread: &InGroup,
    key: SiteKey,
    profile: Option<&Profile>,
    subject: SubjectKey,
) -> Option<KnownSite> {
    let recent = thread.recent[InGroup::recent_place(&key, subject)].as_ref()?;
    let has_row = |profile: &Profile| {
        recent.site.row.region == thread.region(RecordingTool::Profile)
            && recent.subject == subject
            && recent.epoch == profile.subjects.epoch()
            && recent.site.cells.is_some()
    };
    (recent.key == key && profile.is_none_or(has_row)).then_some(recent.site)
}

/// Makes a call's site a recent one, and returns whether that has taken long. It builds the key anew, since one that was
/// passed would be written to memory for every call.
#[cold]
#[inline(never)]
pub fn make_recent(
    group: &Group,
    thread: &mut InGroup,
    call: &Call,
    path: Option<CallPath>,
    profile: Option<&Profile>,
    subject: SubjectKey,
) -> bool {
    let key = SiteKey { caller: call.caller(), path, region_name: thread.region_name, function: call.function() };
    let recorder = group.state.recorder;
    if thread.site_ids.len().max(thread.subjects.len()) > MAX_REMEMBERED {
        thread.site_ids.clear();
        thread.subjects.clear();
    }
    let mut is_new = false;
    let site = *thread.site_ids.entry(key).or_insert_with(|| {
        let mut sites = recorder.sites.lock();
        let id = sites.id(&recorder.writer, key);
        if let Some(shortfall) = (group.depth > Some(1)).then(|| sites.new_shortfall()).flatten() {
            group.newest.note(shortfall.into());
        }
        is_new = true;
        id
    });
    let (mut row, mut cells, mut epoch) = (Row { site, region: 0, subject: 0 }, None, 0);
    if let Some(profile) = profile {
        epoch = profile.subjects.epoch();
        row.region = thread.region(RecordingTool::Profile);
        row.subject =
            thread.subjects.get(&(subject, epoch)).copied().unwrap_or_else(|| profile.subjects.find(call, subject));
        // What this call cannot tell, another on the same communicator may.
        if row.subject != 0 {
            thread.subjects.insert((subject, epoch), row.subject);
        }
        cells =
            thread.counts.known(row).or_else(|| Some(thread.counts.add_row(profile.member.cells, row, key.function)));
    }
    let site = KnownSite { row, cells };
    thread.recent[InGroup::recent_place(&key, subject)] = Some(RecentSite { key, subject, epoch, site });
    is_new
}
